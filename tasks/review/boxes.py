"""The spot check of boxes: each sampled box is answered right or wrong."""

import numpy as np
import pyarrow as pa

from tasks.dataset.boxes import PLACE
from tasks.dataset.rows import Rows
from tasks.labels.box_thresholds import BoxThresholds
from tasks.labels.box_writing import AnsweredBoxes, Checked, box_ids, first_summary
from tasks.labels.table import NEVER
from tasks.methods.boxes.labeller import IGNORED_FROM
from tasks.methods.labels.spot_check import in_sample_order
from tasks.paths import Source
from tasks.review.answers import Answers, answers_for
from tasks.review.checking import Candidates, check_candidates
from tasks.review.sheet import ReviewTable
from tasks.settings.sections import DataSettings, LabelSettings, ReviewSettings
from tasks.summary import ReviewSummary

VERDICTS = ["right", "wrong"]


class CheckedBoxes(Checked):
    sheet: ReviewTable
    summary: ReviewSummary


def _askable(fitted: BoxThresholds) -> tuple[np.ndarray, np.ndarray]:
    """The places of the boxes that are published, and which of those are labels."""
    p = fitted.candidates.p
    given = p >= np.array(fitted.thresholds)[fitted.candidates.label]
    chosen = np.flatnonzero(given | (p >= IGNORED_FROM))
    return chosen, given[chosen]


def read_box_answers(
    rows: Rows, fitted: BoxThresholds, files: list[Source], data: DataSettings
) -> Answers:
    ids = box_ids(rows, fitted, _askable(fitted)[0])
    return answers_for(ids, VERDICTS, np.full(len(ids), -1), files, data)


def check_boxes(
    rows: Rows,
    fitted: BoxThresholds,
    answers: Answers,
    labels: LabelSettings,
    review: ReviewSettings,
    seed: int,
) -> CheckedBoxes:
    chosen, given = _askable(fitted)
    table, ids = fitted.candidates.to_pandas().iloc[chosen], box_ids(rows, fitted, chosen)
    label, p, size = table.label.to_numpy(), table.p.to_numpy(), len(chosen)
    answered, right = np.flatnonzero(answers.answered(size)), np.full(size, np.nan)
    right[answered] = answers.agreement(ids.take(answered).to_pylist(), ["right"] * len(answered))
    candidates = Candidates(
        ids, np.where(given, label, -1), p, right, answers.marks(size, "unsure")
    )
    found = check_candidates(candidates, first_summary(rows, fitted, labels), review.check, seed)

    settled = answers.settled(size)
    sampled = in_sample_order(found.places)
    # An answer on the likeliest rejected boxes adds a label most often.
    rejected = np.flatnonzero(~given & ~settled)
    asked = {
        "spot-check": sampled[~settled[sampled]],
        "uncertain": rejected[np.argsort(-p[rejected], kind="stable")][: review.ask],
    }
    listed = np.concatenate(list(asked.values()))
    shown = table.iloc[listed]
    own = {
        "image": rows.ids("unlabelled").take(shown.row.to_numpy()),
        "label": pa.chunked_array([rows.require_boxes().classes]).take(shown.label.to_numpy()),
        **{side: pa.chunked_array([shown[side].to_numpy().round(4)]) for side in PLACE},
    }
    judged = table[["row", "label", *PLACE]].assign(candidate=chosen, right=right > 0.5)
    return CheckedBoxes(
        answered=AnsweredBoxes(judged.iloc[answered]),
        thresholds=found.thresholds.clip(max=NEVER).tolist(),
        unanswered=found.summary,
        sheet=ReviewTable.of(ids.take(listed), [w for w, of in asked.items() for _ in of], own),
        summary=ReviewSummary(
            to_answer={why: len(of) for why, of in asked.items()},
            answered=len(answers.verdicts.row),
            corrected=int(np.sum(given & (right <= 0.5))),
        ),
        notices=found.notices,
    )
