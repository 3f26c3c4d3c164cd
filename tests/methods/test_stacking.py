import numpy as np
from scipy.special import expit

from tasks.methods import logistic
from tasks.methods.labels import stacking
from tasks.methods.logistic import fit_logistic


def test_a_fit_in_blocks_equals_one_on_all_its_rows_at_once(monkeypatch):
    monkeypatch.setattr(logistic, "CELLS_AT_ONCE", 170)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 4))
    member = rng.random(500) < expit(x @ [2, -1, 0, 0.5] - 1)
    rows = np.flatnonzero(rng.random(500) < 0.8)
    whole = fit_logistic(x[rows], member[rows], np.array([0, *[stacking.PENALTY] * 4]))[0]
    np.testing.assert_allclose(stacking._logistic(x, member, rows), whole, rtol=1e-9)
