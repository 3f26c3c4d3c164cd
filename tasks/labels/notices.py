"""What users must know before they trust the pseudo-labels."""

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
    return [Notice("drift", message)] if distance > limit else []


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
    return [Notice("prevalence", message, tuple(classes[i] for i in changed))]


def vote_notices(labels: LabelSummary) -> list[Notice]:
    weak = {n: e for n, e in labels.classes.items() if _is_under(e, LOW_PRECISION)}
    if labels.rule != "vote" or not weak:
        return []
    message = f"The vote's labels are often wrong. Share that is right: {_precisions(weak)}."
    return [Notice("low-precision", f"{message} See labels.precision.", tuple(weak))]


def _is_under(found: Estimate, precision: float) -> bool:
    return found.precision is not None and found.precision < precision


def _precisions(classes: dict[str, Estimate]) -> str:
    return _listed(
        [
            f"class {name!r} about {found.precision:.0%} ({found.low:.0%} to {found.high:.0%})"
            for name, found in classes.items()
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
    return vote_notices(labels) + estimate_notices(labels.classes, labels.overall, advice, noun)


def estimate_notices(
    classes: dict[str, Estimate], overall: Estimate, advice: str, noun: str = "row"
) -> list[Notice]:
    notices = []
    # Under a shared target, the overall estimate decides, and it has no name.
    deciding = {"": overall} if overall.target else classes

    def warn(code: str, start: str, parts: dict[str, str], end: str) -> None:
        if parts:
            listed = _listed(
                [f"{f'class {n!r}' if n else 'all classes'} {parts[n]}" for n in parts]
            )
            notices.append(Notice(code, f"{start} {listed}.{end}", tuple(filter(None, parts))))

    missed = {
        name: _out_of_reach(e, noun) for name, e in (deciding | classes).items() if e.out_of_reach
    }
    warn("unreachable", "No labels for", missed, advice)
    for code, least, start in (
        ("few-groups", FEW_UNITS, "A new group can easily differ, as estimates rest on very few:"),
        ("thin-support", THIN_SUPPORT, "Estimates rest on little evidence:"),
    ):
        thin = {n: e.support for n, e in deciding.items() if e.count and e.support < least}
        warn(code, start, {n: f"on {counted(thin[n], 'labelled unit')}" for n in thin}, "")

    weak = {n: e for n, e in classes.items() if is_weak(e, overall.target or 0)}
    if weak:
        message = f"All labels together meet {_percent(overall)}, but not {_precisions(weak)}."
        notices.append(Notice("weak-class", message, tuple(weak)))
    return notices


def _percent(found: Estimate) -> str:
    return f"{(found.target or 0) * 100:g}%"


def _out_of_reach(found: Estimate, noun: str) -> str:
    best = found.reachable
    instead = (
        f"{best.precision:.0%} is reachable, for {counted(best.count, noun)}"
        if best
        else "too few labelled rows or groups score high enough to vouch for any target"
    )
    return f"at {_percent(found)} ({instead})"
