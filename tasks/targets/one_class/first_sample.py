"""A table with no labelled row yet. A person answers a random sample, which becomes those rows."""

from functools import partial

import numpy as np
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.engine.results import Result
from tasks.images.scanning import Images
from tasks.io.text import name_of
from tasks.labels.deciding import summarise
from tasks.labels.publishing import with_reasons
from tasks.methods.labels.decision import Decision, Recipe
from tasks.methods.labels.precision import unmeasured
from tasks.methods.labels.spot_check import LEAST_ANSWERS
from tasks.paths import Source
from tasks.problems import Notice
from tasks.review.answer_files import read_answer_files
from tasks.review.answers import Answers, answer_fields
from tasks.review.matching import find_rows, match_answers, tally
from tasks.review.random_numbers import random_numbers
from tasks.review.sheet import Review, review_of
from tasks.review.shown import shown_cells
from tasks.settings.sections import DataSettings
from tasks.summary import LabelSummary, RowCounts
from tasks.targets.one_class.publishing import Labels, PseudoLabelTable, probability_columns


class NoLabels(Result):
    stage = Labels.stage
    table: PseudoLabelTable
    counts: RowCounts
    summary: LabelSummary


def read_first_answers(
    rows: Rows, images: Images | None, files: list[Source], data: DataSettings, columns: list[str]
) -> Answers:
    given, notices = read_answer_files(files, data, columns)
    ids, cells_of = rows.table.id, partial(shown_cells, rows, images, columns)
    matches = match_answers(given, find_rows(given, ids), ids, cells_of)
    classes = list(dict.fromkeys(map(name_of, data.classes)))
    return Answers(**answer_fields(matches, tally(matches, classes, 0), notices))


def answered_classes(answers: Answers) -> dict[int, str]:
    """By row; none until there are enough to start from."""
    verdicts = zip(answers.verdicts.row.tolist(), answers.verdicts.label.tolist(), strict=True)
    classes = {row: answers.classes[label] for row, label in verdicts if label >= 0}
    return classes if len(classes) >= LEAST_ANSWERS and len(set(classes.values())) > 1 else {}


def write_sample(
    rows: Rows, images: Images | None, answers: Answers, columns: list[str], size: int, seed: int
) -> Review:
    """Always the next rows at random, since rows picked by their votes would bias the estimates."""
    order = np.argsort(random_numbers(rows.table.id.to_pylist(), seed))
    chosen = order[~answers.settled(rows.total)[order]][:size]
    values = rows.own_table("labelled").rows_at(chosen, columns if len(chosen) else [])
    shown = dict(zip(values.column_names, values.columns, strict=True))
    cells = shown_cells(rows, images, columns, chosen)
    return review_of({"sample": chosen}, rows.table.id.take(chosen), shown, cells, answers, 0)


def write_no_labels(rows: Rows, answers: Answers, recipe: Recipe) -> NoLabels:
    size, classes = rows.total, answers.classes
    columns = {
        "id": rows.table.id,
        "label": pa.nulls(size),
        "reason": pa.repeat("target-unreachable", size),
    }
    table = pa.table(columns | probability_columns(classes, np.full((size, len(classes)), np.nan)))
    nothing = Decision(np.full(len(classes), np.inf), [unmeasured(0)] * len(classes), unmeasured(0))
    message = (
        f"No row has a label yet, and labelling starts from {LEAST_ANSWERS} answers of two classes "
        "or more. A few hundred usually give a good share of labels."
    )
    action = "Answer the sample, with labelfold review or in review.csv."
    return NoLabels(
        table=PseudoLabelTable(table),
        counts=RowCounts(labelled=0, unlabelled=size),
        summary=with_reasons(summarise(classes, recipe, nothing, None, size, 0), table),
        notices=[
            Notice(
                "no-labelled-rows",
                message,
                action=action,
            )
        ],
    )
