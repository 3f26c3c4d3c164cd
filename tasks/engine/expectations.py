"""Run checks on a table with Great Expectations. No other module imports that library."""

import copy
import gc
import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from tasks.engine.checks import Check
from tasks.engine.shown_warnings import warnings_still_shown

with warnings_still_shown():
    import great_expectations as gx
    from great_expectations.data_context import project_manager, set_context
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
    )
    from great_expectations.exceptions import DataContextRequiredError, GreatExpectationsError

# All validations share one data source, which holds one frame at a time.
_LOCK = threading.Lock()
# Freeing a smaller frame at once is not worth a garbage collection.
MANY_CELLS = 1_000_000
# The keys of a result that list every offending row. The run keeps those rows as a table instead.
FULL_LISTS = {"unexpected_list", "unexpected_index_list", "unexpected_index_query"}
# Keyed by the class name in lower case, which is the expectation's type without its underscores.
EXPECTATIONS = {
    name.lower(): getattr(gx.expectations, name)
    for name in dir(gx.expectations)
    if name.startswith("Expect") and not name.startswith("Expectation")
}


@dataclass(frozen=True)
class ValidationOutcome:
    check: Check
    success: bool
    # The library's result as JSON text, so that it can be saved again without the library.
    validation: str
    observed: Any = None
    # The positions of the rows that failed the check.
    offending: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    # Why the check could not run, if it could not.
    error: str = ""
    # The first few values that should not occur, but do.
    unexpected: Sequence[Any] = ()
    # The first few values that should occur, but do not.
    missing: Sequence[Any] = ()


def expectation_for(check: Check, position: int = 0) -> Any:
    """Raises ValueError if the library has no such expectation, or refuses its arguments."""
    expectation_type = EXPECTATIONS.get(check.expectation.replace("_", ""))
    if not expectation_type:
        raise ValueError("Great Expectations has no expectation of that name")
    try:
        return expectation_type(**check.arguments, meta={"position": position})
    except (GreatExpectationsError, TypeError) as error:
        raise ValueError(str(error)) from error


def date_bounds(check: Check) -> dict[str, date]:
    """The check's bounds that the library reads as dates. JSON holds them as text."""
    expectation = expectation_for(check)
    bounds = {key: getattr(expectation, key, None) for key in ("min_value", "max_value")}
    return {key: bound for key, bound in bounds.items() if isinstance(bound, date)}


def validate(frame: pd.DataFrame, checks: Sequence[Check]) -> list[ValidationOutcome]:
    """Each check's outcome on all the rows. A check that cannot run has failed."""
    is_large = frame.size > MANY_CELLS
    with _LOCK:
        if is_large:
            # A new data source can be freed afterwards. An older one may be under `gc.freeze`.
            _batch_definition.cache_clear()
        batch = _batch_definition().get_batch({"dataframe": frame})
        results = _results(batch, dict(enumerate(checks)), "BOOLEAN_ONLY")
        # Listing the offending rows is slow, so it is done only for the checks that failed.
        failed = {index: check for index, check in enumerate(checks) if not results[index].success}
        details = _results(batch, failed, "COMPLETE") if failed else {}
        if is_large:
            # The data source holds the frame, in reference cycles.
            del batch
            _batch_definition.cache_clear()
            _context().data_sources.delete("labelfold")
            gc.collect()
    outcomes = []
    for position, check in enumerate(checks):
        if position in failed:
            outcomes.append(_failure(check, details[position]))
        else:
            outcomes.append(ValidationOutcome(check, True, _as_json(results[position])))
    return outcomes


@cache
def _context() -> Any:
    config = DataContextConfig(
        analytics_enabled=False,
        progress_bars={"globally": False},
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
    )
    try:
        callers_context = project_manager.get_current_project()
    except DataContextRequiredError:
        callers_context = None
    context = gx.get_context(config, mode="ephemeral")
    # Making a context also makes it the current one, where our caller's suites would be sought.
    if callers_context:
        set_context(callers_context)
    return context


@cache
def _batch_definition() -> Any:
    source = _context().data_sources.add_or_update_pandas("labelfold")
    return source.add_dataframe_asset("table").add_batch_definition_whole_dataframe("all rows")


def _results(batch: Any, checks: dict[int, Check], result_format: str) -> dict[int, Any]:
    """The library reorders its results, so each expectation carries its check's position."""
    expectations = [expectation_for(check, position) for position, check in checks.items()]
    suite = gx.ExpectationSuite("guard", expectations=expectations)
    results = batch.validate(suite, result_format=result_format).results
    return {result.expectation_config.meta["position"]: result for result in results}


def _as_json(result: Any) -> str:
    shortened = copy.copy(result)
    shortened.result = {key: part for key, part in result.result.items() if key not in FULL_LISTS}
    saved = shortened.to_json_dict()
    # The batch id names a frame that was only ever in memory.
    saved["expectation_config"]["kwargs"].pop("batch_id", None)
    return json.dumps(saved, default=str)


def _failure(check: Check, result: Any) -> ValidationOutcome:
    # The library reports either one exception, or one for each metric that it could not compute.
    info = result.exception_info or {}
    exceptions = [info] if "raised_exception" in info else info.values()
    errors = [str(each["exception_message"]) for each in exceptions if each["raised_exception"]]
    offending = np.array(result.result.get("unexpected_index_list") or [], int)
    return ValidationOutcome(
        check,
        success=False,
        validation=_as_json(result),
        observed=result.result.get("observed_value"),
        offending=offending,
        error=errors[0] if errors else "",
        unexpected=result.result.get("partial_unexpected_list") or (),
        missing=result.result.get("partial_missing_list") or (),
    )
