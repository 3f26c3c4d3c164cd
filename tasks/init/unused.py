"""Account for every file that a draft does not use."""

from collections import Counter
from pathlib import PurePosixPath

from tasks.init.guesses import Draft
from tasks.init.survey import Survey
from tasks.problems import counted

MOST_NAMED = 12


def unused_lines(found: Survey, draft: Draft) -> list[str]:
    """A line for each reason."""
    reasons = dict.fromkeys((table.name for table in found.tables), "no part was found for it")
    reasons |= found.skipped | draft.passed_over
    by_reason: dict[str, list[str]] = {}
    for name in (name for name in found.names if name not in draft.used):
        by_reason.setdefault(reasons.get(name, ""), []).append(name)
    return [
        f"{_listed(by_reason[reason])}: {reason or 'not in a format that init reads'}"
        for reason in sorted(by_reason, key=lambda reason: not reason)
    ]


def _listed(names: list[str]) -> str:
    """Many files are counted by folder and ending, with ever fewer of the folders spelt out."""
    if len(names) <= MOST_NAMED:
        return ", ".join(names)
    paths = list(map(PurePosixPath, names))
    for depth in reversed(range(max(len(path.parts) for path in paths))):
        groups = [_group(path, depth) for path in paths]
        if len(sizes := Counter(groups)) <= MOST_NAMED:
            break
    example = dict(zip(groups, names, strict=True))
    return ", ".join(
        f"{group} ({counted(size, 'file')}, such as {example[group]})"
        if size > 1
        else example[group]
        for group, size in sizes.items()
    )


def _group(path: PurePosixPath, depth: int) -> str:
    folders = path.parts[:-1]
    return "/".join([*folders[:depth], *["**"] * (len(folders) > depth), f"*{path.suffix}"])
