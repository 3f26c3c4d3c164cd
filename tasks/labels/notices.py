"""What users must know before they trust the pseudo-labels."""

import numpy as np
import pandas as pd

from tasks.methods.labels.cutoffs import suspiciously_good
from tasks.methods.labels.labeller import Labeller
from tasks.methods.labels.prevalence import shares_changed
from tasks.methods.labels.rules import Calibrated, Decision
from tasks.problems import Notice, a_few, counted
from tasks.summary import Estimate, LabelSummary

LOW_PRECISION = 0.9
THIN_SUPPORT, FEW_UNITS = 100, 8
# Under a shared target, a class this far below it is named.
FAR_BELOW = 0.1
LISTED_CLASSES = 5


def _listed(parts: list[str]) -> str:
    more = len(parts) - LISTED_CLASSES
    return "; ".join(parts[:LISTED_CLASSES]) + (f"; and {more} more" if more > 0 else "")


def in_sample_notices(aucs: pd.Series) -> list[Notice]:
    """From the usable models' mean AUCs, by name."""
    if not (suspects := suspiciously_good(aucs.to_numpy())).any():
        return []
    rest = "" if suspects.all() else f" where the rest are near {aucs[~suspects].median():.3f}"
    message = (
        f"{a_few(aucs.index[suspects])} reaches an AUC of {aucs[suspects].min():.3f}{rest}. These "
        "may be in-sample scores, not out-of-fold ones, which would make every precision estimate "
        "too high."
    )
    return [Notice("in-sample", message)]


def drift_notices(distance: float, limit: float) -> list[Notice]:
    message = (
        f"The unlabelled rows score differently from the labelled ones (KS distance {distance:.2f} "
        f"on the mean score; alarm above {limit:.2f}). Precision estimates assume that they are "
        "alike, so they may be off."
    )
    return [Notice("drift", message)] if distance > limit else []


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


def vote_notices(labels: LabelSummary) -> list[Notice]:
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
    return notices


def label_notices(labeller: Labeller, decision: Decision, classes: list[str]) -> list[Notice]:
    by_class = dict(zip(classes, decision.estimates, strict=True))
    advice = ""
    if any(found.out_of_reach for found in decision.estimates):
        shared = labeller.by_shared_target().overall
        if shared.count > decision.overall.count:
            advice = (
                f' One target of {_percent(shared)} for all classes (labels.scope = "all") '
                f"would label {counted(shared.count, 'row')}, not {decision.overall.count:,}."
            )
    return estimate_notices(by_class, decision.overall, advice)


def estimate_notices(classes: dict[str, Estimate], overall: Estimate, advice: str) -> list[Notice]:
    notices = []
    deciding = {f"class {name!r}": found for name, found in classes.items()}
    if overall.target:
        deciding = {"all classes together": overall}
    if missed := [_out_of_reach(*item) for item in deciding.items() if item[1].out_of_reach]:
        message = f"No labels for {_listed(missed)}.{advice or ' See labels.precision.'}"
        notices.append(Notice("unreachable", message))

    support = {name: found.support for name, found in deciding.items() if found.count}
    if few := [f"{name} on {count}" for name, count in support.items() if count < FEW_UNITS]:
        message = (
            f"Estimates rest on very few independent rows or groups: {_listed(few)}. A new group "
            "can easily differ by more than they do from each other."
        )
        notices.append(Notice("few-groups", message))
    if thin := [(name, count) for name, count in support.items() if count < THIN_SUPPORT]:
        listed = _listed([f"{name} on {counted(count, 'labelled unit')}" for name, count in thin])
        notices.append(Notice("thin-support", f"Estimates rest on little evidence: {listed}."))

    target = overall.target or 0
    weak = [
        f"class {name!r} about {found.precision:.0%} ({found.low:.0%} to {found.high:.0%})"
        for name, found in classes.items()
        if found.precision is not None
        and found.precision < target - FAR_BELOW
        and (found.high or 0) < target
    ]
    if weak:
        message = f"All labels together meet {_percent(overall)}, but not these: {_listed(weak)}."
        notices.append(Notice("weak-class", message))
    return notices


def _percent(found: Estimate) -> str:
    return f"{(found.target or 0) * 100:g}%"


def _out_of_reach(name: str, found: Estimate) -> str:
    best = found.reachable
    instead = (
        f"{best.precision:.0%} is reachable, for {counted(best.count, 'row')}"
        if best
        else "too few labelled rows or groups score high enough to vouch for any target"
    )
    return f"{name} at {_percent(found)} ({instead})"
