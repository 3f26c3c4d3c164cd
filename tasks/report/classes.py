"""Tables with a row for each class: the worst first, and those in doubt marked."""

from collections.abc import Sequence

from tasks.labels.wording import label_row
from tasks.report.names import LONGEST
from tasks.summary import Advice, Estimate, FoldTotals, Summary
from tasks.words import TextRows, printable

SHOWN = 12
# As many classes, and letters of their names, as fit in the fold table's heading.
CLASS_COLUMNS, HEADING_LETTERS = 6, 90
DOUBT = "in doubt"


def open_warnings(summary: Summary) -> list[Advice]:
    """Without the doubts that a spot check has settled."""
    overall = summary.labels.overall if summary.labels else None
    checked = overall and overall.basis == "spot-check"
    return [warning for warning in summary.warnings if not (checked and warning.checkable)]


def doubts_every_label(warning: Advice) -> bool:
    return warning.checkable and not warning.classes


def worst_first(classes: dict[str, Estimate]) -> list[str]:
    """The least precise, after those that got no label."""
    return sorted(classes, key=lambda name: classes[name].precision or 0)


def label_rows(classes: dict[str, Estimate], warnings: Sequence[Advice] = ()) -> TextRows:
    names = worst_first(classes) if len(classes) > 2 else list(classes)
    concerned = [(warning, set(warning.classes)) for warning in warnings]
    rows = []
    for name in names:
        codes = [w.code for w, named in concerned if name in named or doubts_every_label(w)]
        doubt = ", ".join(dict.fromkeys(codes))
        cells = {"class": printable(name, LONGEST), DOUBT: doubt}
        rows.append(label_row(name, classes[name]) | cells)
    if not any(row[DOUBT] for row in rows):
        return [{key: cell for key, cell in row.items() if key != DOUBT} for row in rows]
    return rows


def with_total(rows: TextRows, overall: Estimate | None, warnings: Sequence[Advice]) -> TextRows:
    """The first rows, and one for all classes together."""
    if not overall or not rows:
        return rows[:SHOWN]
    total = label_row("(all)" if len(rows) <= SHOWN else f"(all {len(rows)})", overall)
    total[DOUBT] = ", ".join(dict.fromkeys(w.code for w in warnings if doubts_every_label(w)))
    return [*rows[:SHOWN], {key: total.get(key, "") for key in rows[0]}]


def classes_apart(table: FoldTotals) -> list[str]:
    """The fold table's class columns, if they are too many or too long to stay in it."""
    names = [name for name in table[0] if name.startswith("class ")]
    fit = len(names) <= CLASS_COLUMNS and sum(map(len, names)) <= HEADING_LETTERS
    return [] if fit and all(printable(name) == name for name in names) else names


def spread_rows(table: FoldTotals) -> TextRows:
    """How each of those classes is spread over the folds, the least even first."""
    counts = {name: [int(fold[name]) for fold in table] for name in classes_apart(table)}

    def unevenness(name: str) -> float:
        even = sum(counts[name]) / len(table)
        return max(abs(count - even) for count in counts[name]) / (even or 1)

    return [
        {
            "class": printable(name.removeprefix("class "), LONGEST),
            "in all": f"{sum(counts[name]):,}",
            "off an even share": f"{unevenness(name):.0%}",
            "fold by fold": " / ".join(f"{count:,}" for count in counts[name]),
        }
        for name in sorted(counts, key=unevenness, reverse=True)
    ]
