"""Ingestion of rows with one class each, and of the answers that label or correct them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tasks.context import Context
from tasks.engine.runner import Runner
from tasks.formats.vote_files import vote_files
from tasks.images.reading import read_images
from tasks.ingestion.all_labelled import unless_all_labelled
from tasks.ingestion.layout import Layout
from tasks.ingestion.stage import AfterIngestion
from tasks.kinds.one_class.corrections import correct_labels, drop_empty_classes, read_answers
from tasks.kinds.one_class.every_row.starting import can_fit_models, first_sample
from tasks.kinds.one_class.first_sample import (
    answered_classes,
    find_sample_answers,
    read_first_answers,
    write_no_labels,
    write_sample,
)
from tasks.kinds.one_class.given_labels import read_rows_and_classes
from tasks.kinds.one_class.listed_classes import add_listed_classes, gives_listed_classes
from tasks.labels.kind import LabelKind
from tasks.problems import SettingsError, a_few
from tasks.pseudo_labels.label_rule import label_rule_of
from tasks.review.answer_files import answer_files
from tasks.review.answers import Answers
from tasks.review.filed_votes import FiledVotes, list_filed_votes
from tasks.review.shown import shown_columns
from tasks.rows import Rows
from tasks.settings.sections import ReviewSettings, Settings


def read_rows(context: Context, settings: Settings, kind: LabelKind) -> AfterIngestion:
    """Answers to the first sample are labelled rows, so the table is read again with them."""

    def read(answered: dict[str, str]) -> AfterIngestion:
        given = context.run(read_rows_and_classes, Layout.of(settings), answered)
        images = read_images(context, settings, given.rows)
        return AfterIngestion(settings, kind, given.rows, given.labels, given.labels, images, None)

    ingested = read({})
    if settings.labels.max_error:
        return _with_rows_to_learn_from(context.run, ingested, read)
    if not ingested.awaits_first_answers:
        answered = _earlier_sample_answers(context.run, ingested)
        return read(answered) if answered else ingested
    answered = _draw_first_sample(context.run, ingested)
    # Those answers are the labelled rows now, so they can't serve as a spot check too.
    without_review = settings.model_copy(update={"review": None})
    return replace(read(answered) if answered else ingested, settings=without_review)


def _with_rows_to_learn_from(
    run: Runner, ingested: AfterIngestion, read: Callable[[dict[str, str]], AfterIngestion]
) -> AfterIngestion:
    settings = ingested.settings
    given = ingested.labels.classes
    if len(given) == 1 and len(settings.data.classes) < 2:
        raise SettingsError(
            f"Every labelled row is of class {a_few(given)}. List all the classes in data.classes."
        )
    if len(ingested.labels.table.row) == 1 and not settings.one_table:
        raise SettingsError(
            "data.labelled has only one row. Add another, or name the rows to label in "
            "data.labelled and remove data.unlabelled."
        )
    if can_fit_models(ingested.labels) or not (settings.one_table and settings.review):
        return ingested
    sample = first_sample(run, ingested, _first_answers(run, ingested))
    if not sample.is_complete:
        return replace(ingested, has_too_few_labels=True)
    ingested = read(sample.classes)
    if can_fit_models(ingested.labels) or not ingested.rows.counts.unlabelled:
        return ingested
    # The answers are all of one class, or every row has been asked about and few could be told.
    no_scorers = {"scores": None, "votes": None, "training": None}
    return replace(ingested, settings=settings.model_copy(update=no_scorers))


def apply_answers(context: Context, ingested: AfterIngestion) -> AfterIngestion:
    if ingested.has_too_few_labels:
        return ingested
    from_the_start = gives_listed_classes(ingested.settings, ingested.labels)
    if from_the_start or _answers_name_another_class(context.run, ingested):
        listed = ingested.settings.data.classes
        # The bound of max_error does not rest on the labelled rows.
        warns = not ingested.settings.labels.max_error
        labels = context.run(add_listed_classes, ingested.labels, listed, warns).labels
        ingested = replace(ingested, labels=labels, uncorrected_labels=labels)
    if ingested.settings.review:
        ingested = _with_corrections(context.run, ingested, ingested.settings.review)
    return unless_all_labelled(context, ingested)


def _answers_name_another_class(run: Runner, ingested: AfterIngestion) -> bool:
    """Whether an answer names a listed class that no labelled row has.

    All listed classes must count then. Otherwise only the new rows could be of a missing class, and
    the labelled ones would overstate their precision.
    """
    settings = ingested.settings
    known = len(ingested.labels.classes)
    # The user's own models have no scores for another class.
    is_fixed = settings.scores or settings.data.positive
    if is_fixed or not (settings.review and len(settings.data.classes) > known > 1):
        return False
    return bool(np.any(_first_answers(run, ingested).verdicts.label >= known))


def _with_corrections(
    run: Runner, ingested: AfterIngestion, review: ReviewSettings
) -> AfterIngestion:
    settings = ingested.settings
    rows = ingested.rows
    given = ingested.labels
    answers = run(
        read_answers,
        rows,
        given,
        ingested.images,
        answer_files(review.answers),
        Layout.of(settings),
        shown_columns(settings, rows),
        _filed_votes(run, settings, rows),
    )
    uncorrected = given
    if settings.scores and answers.classes != given.classes:
        uncorrected = run(drop_empty_classes, given, answers).labels
    labels = run(correct_labels, given, answers).labels
    return replace(ingested, labels=labels, uncorrected_labels=uncorrected, answers=answers)


def _draw_first_sample(run: Runner, ingested: AfterIngestion) -> dict[str, str]:
    """Write the sample's sheet. Returns its answers by id, once there are enough to start from."""
    settings = ingested.settings
    rows = ingested.rows
    review = settings.review or ReviewSettings()
    columns = shown_columns(settings, rows)
    answers = _first_answers(run, ingested)
    size = review.check + review.ask
    run(write_sample, rows, ingested.images, answers, columns, size, settings.seed)
    answered = answered_classes(rows, answers)
    if not answered:
        sizes = np.zeros(len(answers.classes))
        rule = label_rule_of(settings.labels, settings.cutoffs, answers.classes, sizes)
        run(write_no_labels, rows, answers, rule)
    return answered


def _first_answers(run: Runner, ingested: AfterIngestion) -> Answers:
    settings = ingested.settings
    rows = ingested.rows
    return run(
        read_first_answers,
        rows,
        ingested.labels.classes,
        ingested.images,
        answer_files(settings.review.answers if settings.review else []),
        settings.data,
        shown_columns(settings, rows),
        _filed_votes(run, settings, rows),
    )


def _earlier_sample_answers(run: Runner, ingested: AfterIngestion) -> dict[str, str]:
    """The first sample's answers stay labelled rows when the table gets labels of its own."""
    settings = ingested.settings
    if not (settings.one_table and settings.review and settings.review.answers):
        return {}
    return run(
        find_sample_answers,
        ingested.rows,
        ingested.labels.classes,
        ingested.images,
        answer_files(settings.review.answers),
        settings.data,
        shown_columns(settings, ingested.rows),
        _filed_votes(run, settings, ingested.rows),
        settings.seed,
    ).classes


def _filed_votes(run: Runner, settings: Settings, rows: Rows) -> FiledVotes | None:
    """Only where a row may show nothing else that could tie an answer to it."""
    votes = settings.votes
    if not (votes and votes.files) or rows.has_images:
        return None
    # With one table, there may be rows that only the votes name.
    if shown_columns(settings, rows) and not settings.one_table:
        return None
    return run(list_filed_votes, vote_files(votes, settings.data), votes, settings.data)
