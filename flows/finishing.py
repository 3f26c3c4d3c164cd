"""`finish`: ask a caller's function for answers, round by round, until every row has a label."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from flows.finish_file import FinishFile
from flows.locations import output_folder
from flows.publishing import Run, execute
from flows.replies import Reply, read_reply
from tasks import progress
from tasks.engine.runner import Runner
from tasks.engine.store import Store
from tasks.folds.result import Folds
from tasks.formats.text import positions
from tasks.images.scanning import Images
from tasks.ingestion.class_labels import class_label_of
from tasks.methods.plan.rounds import FIRST_SAMPLE
from tasks.output.runs import OutputFolder
from tasks.problems import DataError, SettingsError, a_few
from tasks.review.answers import Answers
from tasks.review.sheet import Review
from tasks.rows import Rows
from tasks.settings.loading import load_settings
from tasks.settings.sections import Settings

# A longer sheet is asked in parts, so that a failure loses at most this many answers.
MOST_ROWS_A_CALL = 1000


@progress.shown("start")
def finish(
    config: str | Path | Settings | dict[str, Any],
    ask: Callable[[pd.DataFrame], Any],
    out: str | Path | None = None,
) -> Run:
    """Label every row under `labels.max_error`. `ask(sheet)` returns each row's answer.

    The answers are stored in the output folder as they come, so a second call goes on from them.
    """
    output = OutputFolder(output_folder(config, out))
    if not load_settings(config).labels.max_error:
        raise SettingsError("finish needs labels.max_error, such as 0.05.")
    if not callable(ask):
        raise SettingsError("ask must be a function that takes a sheet and returns its answers.")
    file = FinishFile(output)
    light = True
    asked_last: set[str] = set()
    while True:
        # Loaded each round, since a person may have begun an answers file meanwhile.
        settings = load_settings(config)
        run = Runner(Store(output.path))
        finished = execute(run, settings, output.path, rebalance=False, light=light)
        if file.take_up(finished.summary["plan"]["classes"]):
            continue
        plan = finished.summary["plan"]
        progress.set_overall(f"{plan['answers']:,} answers, about {plan['answers_left']:,} to go")
        sheet = _sheet(run)
        if sheet.empty and not light:
            return finished
        if len(sheet) and set(sheet.id) == asked_last:
            raise DataError(
                f"The answers for {a_few(sheet.id)} are in {file.path}, but "
                f"don't settle those rows. See the warnings in {finished.path}/summary.json."
            )
        asked_last = set(sheet.id)
        light = not sheet.empty
        for start in range(0, len(sheet), MOST_ROWS_A_CALL):
            part = sheet[start : start + MOST_ROWS_A_CALL].reset_index(drop=True)
            reply = _reply(ask, part, run, settings)
            file.add(part, reply)
            if reply.fault:
                raise DataError(reply.fault)


def _sheet(run: Runner) -> pd.DataFrame:
    """The review sheet, and each row's image if it has one."""
    review = run.result(Review)
    assert review
    sheet = review.table.to_pandas()
    images = run.result(Images)
    if images:
        files = images.table.file.take(positions(review.table.id, images.table.id))
        sheet["image_file"] = files.to_pylist()
    if not run.result(Folds) and review.summary.answered < FIRST_SAMPLE:
        # The rest only keep a person busy while the first models are fitted.
        sheet = sheet.head(FIRST_SAMPLE - review.summary.answered)
    return sheet


def _reply(
    ask: Callable[[pd.DataFrame], Any], sheet: pd.DataFrame, run: Runner, settings: Settings
) -> Reply:
    answers = run.result(Answers)
    rows = run.result(Rows)
    assert answers and rows
    with progress.paused():
        returned = ask(sheet.copy())
    return read_reply(returned, sheet, answers.classes, class_label_of(rows, settings.data))
