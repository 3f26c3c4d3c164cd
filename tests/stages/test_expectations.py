import gc
import weakref

import numpy as np
import pandas as pd
import pytest

from tasks.engine.checks import between
from tasks.engine.expectations import MANY_ROWS, validate


@pytest.mark.parametrize("threshold", [100, 10**9], ids=["collected often", "never collected"])
def test_a_large_table_is_freed_after_its_checks(threshold):
    checks, usual = [between("score", 0, 1)], gc.get_threshold()
    assert validate(pd.DataFrame({"score": [0.5]}), checks)[0].success
    gc.collect()
    gc.set_threshold(threshold)
    try:
        for last, offending in ((1.0, []), (2.0, [MANY_ROWS])):
            frame = pd.DataFrame({"score": np.append(np.zeros(MANY_ROWS), last)})
            held = weakref.ref(frame)
            assert list(validate(frame, checks)[0].offending) == offending
            del frame
            assert held() is None
    finally:
        gc.set_threshold(*usual)
