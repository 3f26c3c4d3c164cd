"""What users must know before they trust the pseudo-labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tasks.methods.labels.candidates import Proposal
from tasks.methods.labels.classes import Calibrated
from tasks.methods.labels.decision import Recipe, decide, is_weak
from tasks.problems import Notice, counted
from tasks.summary import Estimate, LabelSummary

LOW_PRECISION = 0.9
THIN_SUPPORT, FEW_UNITS = 100, 8
LISTED_CLASSES = 5


def _listed(parts: list[str]) -> str:
    more = len(parts) - LISTED_CLASSES
    return "; ".join(parts[:LISTED_CLASSES]) + (f"; and {more} more" if more > 0 else "")


def drift_notices(distance: float, limit: float) -> list[Notice]:
    message = (
        f"The unlabelled rows score differently from the labelled ones (KS distance {distance:.3f} "
        f"on the mean score; alarm above {limit:.3f}). So the labels may be less "
        "precise than on the labelled rows, and their intervals allow for the shift."
    )
    return [Notice("drift", message, severity="high", checkable=True)] if distance > limit else []


def prevalence_notices(p: Calibrated, classes: list[str]) -> list[Notice]:
    changed = np.flatnonzero(p.changed_shares())
    if not len(changed):
        return []
    shown = [1] if len(classes) == 2 else changed
    parts = [f"{classes[i]!r} from {p.prior[i]:.1%} to about {p.shares[i]:.1%}" for i in shown]
    message = (
        f"Class shares seem to differ in the unlabelled rows: {_listed(parts)}. Precision moves "
        "with a class's share, so its interval is wider."
    )
    return [
        Notice(
            "prevalence",
            message,
            tuple(classes[i] for i in changed),
            severity="high",
            checkable=True,
        )
    ]


def vote_notices(labels: LabelSummary) -> list[Notice]:
    weak = {n: e for n, e in labels.classes.items() if _is_under(e, LOW_PRECISION)}
    if labels.rule != "vote" or not weak:
        return []
    message = f"The vote's labels are often wrong. Share that is right: {_precisions(weak)}."
    return [
        Notice(
            "low-precision",
            f"{message} See labels.precision.",
            tuple(weak),
            action="Set labels.precision, to label only what meets a target.",
        )
    ]


def _is_under(estimate: Estimate, precision: float) -> bool:
    return estimate.precision is not None and estimate.precision < precision


def _precisions(classes: dict[str, Estimate]) -> str:
    return _listed(
        [
            f"class {name!r} about {each.precision:.0%} ({each.low:.0%} to {each.high:.0%})"
            for name, each in classes.items()
        ]
    )


def label_notices(
    labels: LabelSummary, proposal: Proposal, recipe: Recipe, noun: str
) -> list[Notice]:
    assert labels.overall
    advice = ""
    if recipe.scope == "class" and any(each.out_of_reach for each in labels.classes.values()):
        shared = decide(proposal, replace(recipe, scope="all")).overall
        if shared.count > labels.overall.count:
            advice = (
                f' One target of {_percent(shared)} for all classes (labels.scope = "all") '
                f"would label {counted(shared.count, noun)}, not {labels.overall.count:,}."
            )
    return [
        *vote_notices(labels),
        *_unreachable(labels.classes, labels.overall, advice, noun),
        *_little_support(labels.classes, labels.overall),
        *_weak_classes(labels.classes, labels.overall),
    ]


def _each(parts: dict[str, str]) -> str:
    """The shared target's part has no name."""
    return _listed(
        [f"{f'class {name!r}' if name else 'all classes'} {parts[name]}" for name in parts]
    )


def _unreachable(
    classes: dict[str, Estimate], overall: Estimate, advice: str, noun: str
) -> Iterator[Notice]:
    every = {"": overall} | classes
    if missed := {name: _out_of_reach(e, noun) for name, e in every.items() if e.out_of_reach}:
        yield Notice(
            "unreachable",
            f"No labels for {_each(missed)}.{advice}",
            tuple(filter(None, missed)),
            action="Lower labels.precision, or add rows from more groups to data.labelled.",
        )


def _little_support(classes: dict[str, Estimate], overall: Estimate) -> Iterator[Notice]:
    deciding = {"": overall} if overall.target else classes

    def under(least: int) -> dict[str, str]:
        thin = {name: e.support for name, e in deciding.items() if e.count and e.support < least}
        return {name: f"on {counted(units, 'labelled unit')}" for name, units in thin.items()}

    if few := under(FEW_UNITS):
        yield Notice(
            "few-groups",
            f"A new group can easily differ, as estimates rest on very few: {_each(few)}.",
            tuple(filter(None, few)),
            action="Add labelled rows from more groups to data.labelled.",
            checkable=True,
        )
    if thin := under(THIN_SUPPORT):
        yield Notice(
            "thin-support",
            f"Estimates rest on little evidence: {_each(thin)}.",
            tuple(filter(None, thin)),
            action="Add labelled rows to data.labelled.",
            severity="low",
            checkable=True,
        )


def _weak_classes(classes: dict[str, Estimate], overall: Estimate) -> Iterator[Notice]:
    if weak := {name: e for name, e in classes.items() if is_weak(e, overall.target or 0)}:
        yield Notice(
            "weak-class",
            f"All labels together meet {_percent(overall)}, but not {_precisions(weak)}.",
            tuple(weak),
            action='Set labels.scope = "class", or leave out the labels of the weak classes.',
        )


def _percent(estimate: Estimate) -> str:
    return f"{(estimate.target or 0) * 100:g}%"


def _out_of_reach(estimate: Estimate, noun: str) -> str:
    best = estimate.reachable
    instead = (
        f"{best.precision:.0%} is reachable, for {counted(best.count, noun)}"
        if best
        else "too few labelled rows or groups score high enough to vouch for any target"
    )
    return f"at {_percent(estimate)} ({instead})"
