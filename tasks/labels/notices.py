"""What users must know before they trust the pseudo-labels."""

import numpy as np

from tasks.methods.labels.prevalence import shares_changed
from tasks.methods.labels.rules import Calibrated
from tasks.methods.labels.thresholds import THIN_SUPPORT
from tasks.problems import Notice, counted
from tasks.summary import Estimate, LabelSummary

LOW_PRECISION = 0.9
LISTED_CLASSES = 5


def _listed(parts: list[str]) -> str:
    more = len(parts) - LISTED_CLASSES
    return "; ".join(parts[:LISTED_CLASSES]) + (f"; and {more} more" if more > 0 else "")


def prevalence_notices(p: Calibrated, classes: list[str]) -> list[Notice]:
    changed = np.flatnonzero(shares_changed(p.labelled, p.unlabelled, p.prior, p.shares))
    if not len(changed):
        return []
    shown = [1] if len(classes) == 2 else changed
    parts = [f"{classes[i]!r} from {p.prior[i]:.1%} to about {p.shares[i]:.1%}" for i in shown]
    message = (
        f"Class shares seem to differ in the unlabelled rows: {_listed(parts)}. Precision moves "
        "with a class's share, so its estimate may be off."
    )
    return [Notice("prevalence", message)]


def rule_notices(labels: LabelSummary) -> list[Notice]:
    notices = []
    weak = [
        f"class {name!r} about {vote.precision:.0%} ({vote.low:.0%} to {vote.high:.0%})"
        for name, vote in labels.rules.vote.items()
        if vote.precision is not None and vote.precision < LOW_PRECISION
    ]
    if weak and labels.rule == "vote":
        message = (
            f"The vote's labels are often wrong. Share that is right: {_listed(weak)}. Set "
            "labels.precision to label only what meets a target."
        )
        notices.append(Notice("low-precision", message))
    elif weak:
        message = (
            "Keep labels.precision set: without it the vote would decide, and be right for "
            f"{_listed(weak)}."
        )
        notices.append(Notice("low-precision", message))

    classes = labels.classes.items()
    if missed := [_out_of_reach(name, found) for name, found in classes if found.out_of_reach]:
        notices.append(
            Notice("unreachable", f"No labels for {_listed(missed)}. See labels.precision.")
        )
    thin = [
        f"class {name!r} on {counted(found.support, 'labelled unit')}"
        for name, found in classes
        if found.count and found.support < THIN_SUPPORT
    ]
    if thin:
        notices.append(
            Notice("thin-support", f"Estimates rest on little evidence: {_listed(thin)}.")
        )
    return notices


def _out_of_reach(name: str, found: Estimate) -> str:
    best = found.reachable
    instead = (
        f"{best.precision:.0%} is reachable, for {counted(best.count, 'row')}"
        if best
        else "too few labelled rows or groups score high enough to vouch for any target"
    )
    return f"class {name!r} at {(found.target or 0) * 100:g}% ({instead})"
