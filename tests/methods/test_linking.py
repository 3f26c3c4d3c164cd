import numpy as np

from tasks.methods.linking import link


def test_components_equal_the_transitive_closure():
    rng, rows = np.random.default_rng(0), 12
    for _ in range(300):
        keys = [rng.integers(-rng.integers(2), 15, rows) for _ in range(rng.integers(3))]
        pairs = rng.integers(0, rows, (rng.integers(3), 2))
        tied = np.eye(rows, dtype=bool)
        tied[*pairs.T] = True
        for key in keys:
            tied |= (key[:, None] == key) & (key >= 0)
        component = link(rows, [*keys, np.full(rows, -1)], pairs)
        closure = np.linalg.matrix_power(tied | tied.T, rows)
        assert np.array_equal(component[:, None] == component, closure)
        assert np.bincount(component).all()
