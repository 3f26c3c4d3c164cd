"""The spot check of boxes: each sampled box is answered right or wrong."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.boxes import PLACE
from tasks.dataset.rows import Rows
from tasks.images.scanning import Images
from tasks.labels.box_thresholds import BoxThresholds
from tasks.labels.box_writing import AnsweredBoxes, BoxIds, Checked, first_summary, published_boxes
from tasks.labels.table import NEVER
from tasks.methods.labels.spot_check import in_sample_order
from tasks.paths import Source
from tasks.review.answer_files import read_answer_files
from tasks.review.answers import Answers, answer_fields
from tasks.review.box_matching import find_boxes, sample_names
from tasks.review.checking import Candidates, check_candidates
from tasks.review.matching import match_answers, tally
from tasks.review.sheet import ReviewTable
from tasks.review.shown import shown_cells
from tasks.settings.sections import DataSettings, LabelSettings, ReviewSettings
from tasks.summary import ReviewSummary

VERDICTS = ["right", "wrong"]


class CheckedBoxes(Checked):
    sheet: ReviewTable
    summary: ReviewSummary


class BoxAnswers(Answers):
    boxes: BoxIds


def read_box_answers(
    rows: Rows,
    images: Images | None,
    fitted: BoxThresholds,
    files: list[Source],
    data: DataSettings,
) -> BoxAnswers:
    given, notices = read_answer_files(files, data, [])
    boxes = published_boxes(fitted)
    position, ids = find_boxes(given, rows, boxes)
    matches = match_answers(given, position, ids, lambda at: _cells(rows, images, boxes.iloc[at]))
    fields = answer_fields(matches, tally(matches, VERDICTS, 0), notices)
    return BoxAnswers(**fields, boxes=BoxIds({"candidate": boxes.index.to_numpy(), "id": ids}))


def _cells(rows: Rows, images: Images | None, boxes: pd.DataFrame) -> list[dict]:
    """The id says where a box is, so its key needs only the image's content."""
    return shown_cells(rows, images, [], boxes.row.to_numpy() + rows.counts.labelled)


def check_boxes(
    rows: Rows,
    images: Images | None,
    fitted: BoxThresholds,
    answers: BoxAnswers,
    labels: LabelSettings,
    review: ReviewSettings,
    seed: int,
) -> CheckedBoxes:
    table, ids = published_boxes(fitted), answers.boxes.id
    label, p, size = table.label.to_numpy(), table.p.to_numpy(), len(table)
    given = p >= np.array(fitted.thresholds)[label]
    evidence, right = np.flatnonzero(answers.evidence(size)), np.full(size, np.nan)
    right[evidence] = answers.agreement(ids.take(evidence).to_pylist(), ["right"] * len(evidence))
    unsure, withheld = answers.marks(size, "unsure"), answers.marks(size, "no class")
    candidates = Candidates(
        sample_names(ids), np.where(given, label, -1), p, right, unsure, withheld
    )
    findings = check_candidates(candidates, first_summary(rows, fitted, labels), review.check, seed)

    settled = answers.settled(size)
    sampled = in_sample_order(findings.places)
    # An answer on the likeliest rejected boxes adds a label most often.
    rejected = np.flatnonzero(~given & ~settled)
    asked = {
        "spot-check": sampled[~settled[sampled]],
        "uncertain": rejected[np.argsort(-p[rejected], kind="stable")][: review.ask],
    }
    listed = np.concatenate(list(asked.values()))
    shown = table.iloc[listed]
    columns = {
        "image": rows.ids("unlabelled").take(shown.row.to_numpy()),
        "label": pa.chunked_array([rows.require_boxes().classes]).take(shown.label.to_numpy()),
        **{side: pa.chunked_array([shown[side].to_numpy().round(4)]) for side in PLACE},
    }
    judged = table[["row", "label", *PLACE]].assign(candidate=table.index, right=right > 0.5)
    why = [reason for reason, boxes in asked.items() for _ in boxes]
    return CheckedBoxes(
        answered=AnsweredBoxes(judged[answers.answered(size)]),
        ids=answers.boxes,
        thresholds=findings.thresholds.clip(max=NEVER).tolist(),
        unanswered=findings.summary,
        sheet=ReviewTable.of(ids.take(listed), why, columns, _cells(rows, images, shown)),
        summary=ReviewSummary(
            to_answer={reason: len(boxes) for reason, boxes in asked.items()},
            answered=len(answers.verdicts.row),
            corrected=int(np.sum(given & (right <= 0.5))),
        ),
        notices=findings.notices,
    )
