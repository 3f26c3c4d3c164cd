"""Guess the [scores] section, and say why other files of scores are left out."""

import numpy as np

from tasks.init.guesses import Draft
from tasks.init.pairing import FOLD_MARK, PART, Way, best_pair
from tasks.init.places import (
    SCORE_FILE,
    Place,
    Target,
    find_places,
    fold_column,
    read_classes,
    score_columns,
)
from tasks.init.survey import Found, Survey
from tasks.io.patterns import fill, matching
from tasks.problems import a_few
from tasks.settings.sections import ScoreSettings


def guess_scores(draft: Draft, survey: Survey, target: Target) -> bool:
    others = [table for table in survey.tables if table.name not in draft.used]
    own, new = (find_places(others, data, target) for data in (target.labelled, target.unlabelled))
    pair = best_pair(own, new, target)
    _explain_the_rest(draft, others, own, new, target, paired=bool(pair))
    if not pair:
        _ask_for_scores(draft, others, own, new)
        return False
    first, second = pair
    models = sorted(first.models.keys() & second.models.keys())
    labelled, unlabelled = ([p for model in models for p in way.models[model]] for way in pair)
    places = labelled + unlabelled
    draft.used |= {place.table.name for place in places}

    _positive(draft, pair, labelled[0], target)
    folds = _folds(draft, pair, labelled, unlabelled, target)
    if not first.is_out_of_fold and not (folds and not first.may_be_in_sample):
        draft.ask(
            "scores.labelled",
            f"are the scores in {first.files or first.column} out of fold? Scores from a model "
            "that was trained on those rows make every stated precision too high",
        )
    draft.set("scores.labelled", _setting(first, second, target), "scores for the labelled rows")
    if models == [""] and len({p.file for p in new}) > len({p.file for p in unlabelled}):
        draft.ask(
            "scores.unlabelled", "several files fit: is this the same model's as scores.labelled?"
        )
    draft.set(
        "scores.unlabelled", _setting(second, first, target), "scores for the unlabelled rows"
    )
    if left_out := _left_out(pair, models, survey, draft):
        reason = (
            f"the patterns also fit {a_few(left_out, 10)}, without usable scores for both tables"
        )
        draft.set("scores.models", models, reason)
    for way, table in zip(pair, (target.labelled, target.unlabelled), strict=True):
        if way.has("model") and matching(way.files, [table.name]) and score_columns(table, target):
            question = f"is {table.name} a model's too? To use it so, name a copy as the table"
            draft.ask("scores.models", question)
    if any(place.stripped for place in places):
        draft.set(
            "scores.strip_ids", True, "some ids carry a folder or a file ending that others lack"
        )
    if idless := list(dict.fromkeys(p.file for p in places if p.file and not p.id)):
        draft.ask(
            "scores.in_table_order", f"are the rows of {a_few(idless, 3)} in their table's order?"
        )
        draft.set("scores.in_table_order", True, "no ids to join by, but as many rows as the table")
    _hold_out(draft, labelled, target)
    if len(kinds := {place.kind for place in places}) > 1 or None in kinds:
        question = "some scores are not from 0 to 1: are all of them logits, or ranks?"
        draft.leave("scores.kind", "logit", question)
    elif kinds != {"probability"}:
        draft.set("scores.kind", kinds.pop(), "no model's scores are from 0 to 1")
    return True


def _setting(way: Way, other: Way, target: Target) -> dict[str, str]:
    column, own_id = way.column, way.example.id or ""
    if (
        target.classes == ["0", "1"]
        and way.example.kind == "probability"
        and not other.has("class")
    ):
        column = fill(column, {"class": "1"})
    if own_id.lower() == (target.id or "").lower():
        own_id = ""
    return {k: v for k, v in {"files": way.files, "column": column, "id": own_id}.items() if v}


def _left_out(pair: tuple[Way, Way], models: list[str], survey: Survey, draft: Draft) -> list[str]:
    """Whatever else the patterns would take for a model."""
    fitting = {model for way in pair for model in way.models}
    for way in (way for way in pair if way.has("model")):
        if "{model}" in way.files:
            found = matching(way.files, set(survey.names) - draft.used)
        else:
            found = matching(way.column, way.example.table.sheet.columns) if way.strays else {}
        fitting |= {values["model"] for values in found.values()}
    return sorted(fitting - set(models))


def _folds(
    draft: Draft,
    pair: tuple[Way, Way],
    labelled: list[Place],
    unlabelled: list[Place],
    target: Target,
) -> bool:
    """Whether the models' own folds are known."""
    in_files = {fold_column(place.table) for place in labelled}
    split = pair[0].has("fold") and labelled[0].covers < PART
    column = in_files.pop() if len(in_files) == 1 else None
    if column := column or (None if split else fold_column(target.labelled)):
        draft.set("scores.fold", column, "which fold each out-of-fold score came from")
    elif not split and (pair[0].has("fold") or FOLD_MARK.search(unlabelled[0].file)):
        question = "to use each fold's scores, which column gives each labelled row's fold?"
        draft.leave("scores.fold", "fold", question)
    return bool(column) or split


def _hold_out(draft: Draft, places: list[Place], target: Target) -> None:
    """Labelled scores that cover only a part of the labelled rows."""
    scored = np.zeros(target.labelled.sheet.rows, bool)
    for place in places:
        given = ~np.isnan(place.table.sheet.numbers(place.columns[0]))
        scored[place.rows[(place.rows >= 0) & given]] = True
    if 1 - scored.mean() > ScoreSettings.model_fields["max_missing"].default:
        reason = f"only {scored.sum():,} of {len(scored):,} labelled rows are scored"
        draft.set("scores.holdout", True, reason)


def _positive(draft: Draft, pair: tuple[Way, Way], place: Place, target: Target) -> None:
    """Of two classes, the one that a lone column of scores stands for."""
    if len(target.classes) != 2 or target.classes == ["0", "1"]:
        return
    if len(place.columns) == 1:
        truth = read_classes(target.labelled, target.label)[0][place.rows]
        scores = place.table.sheet.numbers(place.columns[0])
        means = [np.nanmean(scores[(truth == code) & (place.rows >= 0)]) for code in (0, 1)]
        draft.set("data.positive", target.classes[int(np.argmax(means))], "its rows score higher")
    elif len(pair[1].example.columns) == 1:
        question = f"which class do the scores in {pair[1].files or pair[1].column} stand for?"
        draft.leave("data.positive", target.classes[1], question)
    else:
        draft.set("data.positive", target.classes[1], "either would do: each class has its scores")


def _ask_for_scores(draft: Draft, others: list[Found], own: list[Place], new: list[Place]) -> None:
    likely = [place.table.name for place in own + new]
    likely += [t.name for t in others if t.words & SCORE_FILE and "sample" not in t.words]
    if likely:
        for side, places in {"labelled": own, "unlabelled": new}.items():
            draft.leave(
                f"scores.{side}",
                {"files": places[0].table.name if places else likely[0]},
                f"where are each model's {side} scores? No pair was found among "
                + a_few(dict.fromkeys(likely)),
            )


def _explain_the_rest(
    draft: Draft,
    others: list[Found],
    own: list[Place],
    new: list[Place],
    target: Target,
    paired: bool,
) -> None:
    sides = {p.table: "unlabelled" for p in new} | {p.table: "labelled" for p in own}
    classes = len(target.classes)
    for table in others:
        if table in sides:
            why = "that the chosen patterns don't pair" if paired else "with no usable counterpart"
            reason = f"scores for the {sides[table]} rows {why}"
            if classes > 2 and all(len(p.columns) == 1 for p in own + new if p.table is table):
                reason = f"no column is named after each class ({a_few(target.classes, 3)})"
        elif "sample" in table.words:
            reason = "taken for a sample"
        elif score_columns(table, target):
            reason = "scores that fit neither table, by distinct ids or by the number of rows"
        elif table.is_array:
            reason = f"not an array of scores, with 1 column or {classes}"
        else:
            reason = "no column looks like scores"
        draft.passed_over[table.name] = reason
