"""From notices to the warnings that users see."""

from collections.abc import Iterable
from typing import get_args

from tasks.problems import Notice, Severity
from tasks.summary import Advice

SPOT_CHECK = (
    "Run a spot check: add the line [review] to the settings, run again, and answer review.csv."
)


def advise(notices: Iterable[Notice], spot_checked: bool = False) -> list[Advice]:
    """The gravest first."""
    warnings = [_advice(notice, spot_checked) for notice in notices]
    return sorted(warnings, key=lambda warning: get_args(Severity).index(warning.severity))


def _advice(notice: Notice, spot_checked: bool) -> Advice:
    severity, action = notice.severity, notice.action
    if notice.checkable and spot_checked:
        severity, action = "low", f"{action} The spot check in [review] has measured it."
    elif notice.checkable:
        action = f"{action} Or r{SPOT_CHECK[1:]}" if action else SPOT_CHECK
    return Advice(
        code=notice.code,
        message=notice.message,
        severity=severity,
        action=action.strip(),
        classes=list(notice.classes),
        checkable=notice.checkable,
    )
