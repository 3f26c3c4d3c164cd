"""A result's key: a digest of everything that could change it."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tasks.inputs.files import Source, digest_source
from tasks.storage.results import Stored, digest_json

PACKAGES = (
    *("labelfold", "great-expectations", "matplotlib", "numpy", "openpyxl", "pandas", "prefect"),
    *("pyarrow", "scikit-learn", "scipy", "xgboost", "xgboost-cpu"),
)


@cache
def package_versions() -> dict[str, str]:
    found = ((name, next(iter(metadata.distributions(name=name)), None)) for name in PACKAGES)
    return {name: package.version for name, package in found if package}


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest_json([hashlib.sha256(path.read_bytes()).hexdigest() for path in sources])


def key_of(stage: Callable[..., Any], arguments: Sequence[Any]) -> tuple[str, dict[str, str]]:
    """The key of a call, and the digests of the user's files among its arguments."""
    sources: dict[str, str] = {}

    def describe(value: Any) -> Any:
        match value:
            case Stored():
                return value.digest
            case Source(path):
                if path not in sources:
                    sources[path] = digest_source(path)
                return [path, sources[path]]
            case BaseModel():
                return value.model_dump(mode="json")
            case list() | tuple():
                return [describe(item) for item in value]
            case _ if dataclasses.is_dataclass(value):
                return [describe(getattr(value, part.name)) for part in dataclasses.fields(value)]
        return value

    call = [stage.__module__, stage.__name__, describe(arguments)]
    return digest_json([_code_digest(), package_versions(), call]), sources
