"""Hold a table to its checks with Great Expectations. The only module that imports it."""

import gc
import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.core.batch import Batch
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.registry import get_expectation_impl
from great_expectations.validator.validator import Validator

from tasks.engine.checks import Check

# A level alone would not do: one of the library's modules sets its own.
logging.getLogger("great_expectations").propagate = False
logging.getLogger("great_expectations").addHandler(logging.NullHandler())
logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
# The library keeps its current context in a global, so validations take turns.
_TURN = threading.Lock()
MANY_ROWS = 50_000


@dataclass(frozen=True)
class Outcome:
    check: Check
    success: bool
    observed: Any
    offending: np.ndarray


def validate(name: str, frame: pd.DataFrame, checks: Sequence[Check]) -> list[Outcome]:
    """Every check's outcome on every row. A check that cannot run has failed."""
    # Range checks fall back to a Python loop on anything narrower than 64 bits.
    wide = {"i": np.int64, "f": np.float64}
    frame = frame.astype({c: wide[t.kind] for c, t in frame.dtypes.items() if t.kind in wide})
    with _TURN:
        results = _run_suite(name, frame, checks, "BOOLEAN_ONLY")
        if not all(result.success for result in results):
            results = _run_suite(name, frame, checks, "COMPLETE")
        if len(frame) > MANY_ROWS:
            gc.collect(1)  # The validator is a web of cycles, which would keep the frame alive.
    return [
        Outcome(
            check,
            bool(result.success),
            result.result.get("observed_value"),
            np.array(result.result.get("unexpected_index_list") or [], int),
        )
        for check, result in zip(checks, results, strict=True)
    ]


@cache
def _context() -> Any:
    config = DataContextConfig(
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
    )
    return gx.get_context(config, mode="ephemeral")


def _run_suite(name: str, frame: pd.DataFrame, checks: Sequence[Check], detail: str) -> list[Any]:
    context = _context()
    suite = gx.ExpectationSuite(
        name,
        expectations=[
            get_expectation_impl(check.expectation)(**check.arguments, meta={"place": place})
            for place, check in enumerate(checks)
        ],
    )
    # A data source would hash the whole frame first, which takes longer than the checks.
    validator = Validator(
        PandasExecutionEngine(), batches=[Batch(data=frame)], data_context=context
    )
    results = validator.graph_validate(
        suite.expectation_configurations,
        runtime_configuration={"result_format": detail, "catch_exceptions": True},
    )
    return sorted(results, key=lambda result: result.expectation_config.meta["place"])
