"""The file that the page's answers go to. The page has one line a row in it, however often the
answer changes, so that it counts as one person. Lines that others wrote are never changed."""

import re
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

from tasks.engine.writing import flush, move_into_place
from tasks.io.sheet import folded
from tasks.paths import is_remote
from tasks.problems import DataError, SettingsError
from tasks.review.answer_files import TASK_ID
from tasks.review.matching import unquoted
from tasks.review_page.editable_csv import EditableCsv
from tasks.settings.default_answers import PAGE_COLUMN, default_answer_files, holds_answers_for
from tasks.settings.sections import Settings

COLUMNS = ["id", "answer", "row_key", PAGE_COLUMN]


class AnswerStore:
    def __init__(self, config: Path, settings: Settings) -> None:
        """Takes the first file that runs read and that a line can be added to."""
        self.config, self.data = config, settings.data
        patterns = settings.review.answers if settings.review else []
        candidates = [path for pattern in patterns if (path := _file_for(pattern))] + [
            path
            for path in default_answer_files(config)
            if not path.exists() or holds_answers_for(path, config)
        ]
        for self.path in candidates:
            if not self.path.is_dir() and self._id_column(self._read()):
                return
        raise SettingsError(
            f"{config.with_name('answers.csv')} holds something else. Name a new CSV file in "
            "review.answers."
        )

    def answers(self) -> dict[str, str]:
        """The page's answers, by row key."""
        table = self._read()
        lines = zip(*map(table.column, ("row_key", "answer", PAGE_COLUMN)), strict=True)
        return {key: unquoted(answer) for key, answer, by_page in lines if answer and by_page}

    def save(self, row_id: str, key: str, answer: str) -> None:
        """An empty answer takes the page's back. Its line stays, to show that it wasn't lost."""
        path = self.path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):  # Another server may write here too.
            table = self._read()
            line, values = _line_for(table, key), {"answer": answer}
            if line is None:
                values |= {self._id_column(table) or "id": row_id, "row_key": key}
            table.write(line, values | {PAGE_COLUMN: self.config.name})
            try:
                _replace(path, table.content())
            except UnicodeEncodeError:
                raise DataError(
                    f"{path} is {table.encoding} text, which can't hold this id or class. Save it "
                    "as CSV UTF-8."
                ) from None

    def _read(self) -> EditableCsv:
        content = self.path.read_bytes() if self.path.exists() else b""
        separator = "\t" if self.path.suffix.lower() == ".tsv" else ","
        new = f"{separator.join(COLUMNS)}\n".encode("utf-8-sig")
        return EditableCsv(str(self.path), content or new, self.data.encoding, "answer")

    def _id_column(self, table: EditableCsv) -> str | None:
        """None for Label Studio's export, whose `id` is a task's and which the next replaces."""
        if {TASK_ID, "annotation_id"} & {*table.columns} - {folded(self.data.id or "")}:
            return None
        return next((n for n in ("id", folded(self.data.id or "id")) if n in table.columns), None)


def _file_for(pattern: str) -> Path | None:
    """A CSV file on this machine that the pattern matches: answers/browser.csv for answers/*.csv"""
    path = Path(pattern)
    if is_remote(pattern) or path.suffix.lower() not in (".csv", ".tsv"):
        return None
    path = path.with_name(path.name.replace("*", "browser"))
    # A part that exists is no glob, whatever signs its name has.
    is_glob = any(re.search(r"[*?[]", p.name) for p in (path, *path.parents) if not p.exists())
    return None if is_glob else path


def _line_for(table: EditableCsv, key: str) -> int | None:
    """The page's own line for that row, or else an unanswered one, as a copy of the sheet has."""
    lines = [line for line, other in enumerate(table.column("row_key")) if other == key]
    by_page, answers = table.column(PAGE_COLUMN), table.column("answer")
    free = [line for line in lines if by_page[line]] + [line for line in lines if not answers[line]]
    return free[0] if free else None


def _replace(path: Path, content: bytes) -> None:
    """A kill or a full disk leaves the old file whole."""
    with tempfile.TemporaryDirectory(prefix=".labelfold-", dir=path.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        flush(draft)
        move_into_place(draft, str(path))
