"""From notices to the warnings that users see."""

import json
from collections.abc import Iterable
from typing import get_args

from tasks.problems import Notice, Severity
from tasks.summary import Advice

SPOT_CHECK = "Run a spot check with labelfold review."


def advise(notices: Iterable[Notice], spot_checked: bool = False) -> list[Advice]:
    """The gravest first."""
    warnings = [_advice(notice, spot_checked) for notice in notices]
    return sorted(warnings, key=lambda warning: get_args(Severity).index(warning.severity))


def settings_lines(section: str, **values: object) -> str:
    """TOML for a notice's `paste`."""
    return "\n".join([f"[{section}]", *(f"{name} = {_toml(v)}" for name, v in values.items())])


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(v)}" for key, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def _advice(notice: Notice, spot_checked: bool) -> Advice:
    severity, action = notice.severity, notice.action
    if notice.checkable and spot_checked:
        severity, action = "low", "Nothing: the spot check has measured it."
    elif notice.checkable:
        action = f"{action} Or run a spot check with labelfold review." if action else SPOT_CHECK
    return Advice(
        code=notice.code,
        message=notice.message,
        severity=severity,
        action=action,
        paste=notice.paste,
        classes=list(notice.classes),
        checkable=notice.checkable,
    )
