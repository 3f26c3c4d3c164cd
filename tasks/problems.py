"""What can go wrong, in the terms that users see."""

from collections.abc import Iterable
from itertools import islice
from typing import TypedDict


class LabelfoldError(Exception):
    """A failure whose message says all that the user needs, so no traceback is shown."""

    status = 1


class SettingsError(LabelfoldError, ValueError):
    """The settings or the command line are wrong."""

    status = 2


class DataError(LabelfoldError, ValueError):
    """The data failed a check."""

    status = 3


class Notice(TypedDict):
    """A warning. Codes are stable; messages are not."""

    code: str
    message: str


def notice(code: str, message: str) -> Notice:
    return {"code": code, "message": message}


def a_few(values: Iterable[object], most: int = 5) -> str:
    """The first values, quoted and shortened for a message."""
    texts = [str(value) for value in islice(values, most + 1)]
    shown = [repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most]]
    return ", ".join(shown) + (", ..." if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"
