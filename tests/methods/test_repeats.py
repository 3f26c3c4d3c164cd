import numpy as np
import pandas as pd
import pytest

from tasks.methods.linking import link
from tasks.methods.repeats import Cells, repeated_rows


def pairs_of(frame, asked=None):
    def read(name):
        (asked if asked is not None else []).append(name)
        if pd.api.types.is_numeric_dtype(column := frame[name]):
            return Cells(column.to_numpy(float), are_amounts=True)
        return Cells(pd.factorize(column)[0] + 1.0, long=(column.str.len() >= 40).to_numpy())

    return repeated_rows(list(frame), read, np.arange(len(frame)))


def frame_of(values):
    return pd.DataFrame(values).rename(columns=str)


def sentences(numbers):
    return [f"This is sentence number {n} of many long ones." for n in numbers]


RICH = {
    "measurements": lambda rng: rng.normal(size=(1000, 4)),
    "small integers": lambda rng: rng.integers(10, size=(1000, 16)),
    "sparse flags": lambda rng: (rng.random((1000, 300)) < 0.08).astype(int),
    "long texts": lambda rng: {"text": sentences(range(1000))},
}


@pytest.mark.parametrize("kind", RICH)
@pytest.mark.parametrize("again", [[3], range(50), range(1000), [*range(20)] * 40])
def test_rich_repeats_are_linked_as_pandas_groups_them(kind, again):
    frame = frame_of(RICH[kind](np.random.default_rng(0)))
    frame = pd.concat([frame, frame.iloc[list(again)]]).sample(frac=1, random_state=0)
    expected = frame.groupby(list(frame), sort=False).ngroup()
    assert np.array_equal(link(len(frame), [], pairs_of(frame)), expected)


def units(rng, rows):
    celsius = rng.integers(3000, size=rows) / 100
    return {"c": celsius, "f": celsius * 1.8 + 32, "k": celsius + 273, "-c": -celsius}


def towns(rng, rows, count=200):
    town = rng.integers(count, size=rows)
    return {f"of town {n}": rng.normal(size=count)[town] for n in range(3)} | {
        "age": rng.integers(18, 80, rows)
    }


POOR = {
    "one feature": lambda rng, rows: rng.normal(size=(rows, 1)).round(3),
    "categories": lambda rng, rows: rng.integers(1, 7, (rows, 5)),
    "skewed counts": lambda rng, rows: rng.geometric(0.6, (rows, 8)),
    "one feature in four units": units,
    "columns that follow from one": towns,
    "long names of categories": lambda rng, rows: {"kind": sentences(rng.integers(12, size=rows))},
}


@pytest.mark.parametrize("kind", POOR)
@pytest.mark.parametrize("rows", [300, 3000, 30_000])
def test_rows_that_are_equal_by_chance_link_nothing(kind, rows):
    frame = frame_of(POOR[kind](np.random.default_rng(0), rows))
    assert frame.duplicated().any() and not len(pairs_of(frame))


@pytest.mark.parametrize(
    ("default", "times"), [(0, 3), (np.nan, 3), (-999, 3), (np.arange(2, 10), 30)]
)
def test_a_default_row_links_nothing_and_hides_no_copy(default, times):
    values = np.random.default_rng(0).normal(size=(1000, 8))
    values[:times], values[-1] = default, values[500]
    assert pairs_of(frame_of(values)).tolist() == [[500, 999]]


def test_reading_stops_once_no_two_rows_can_be_equal():
    asked = []
    pairs_of(frame_of(np.random.default_rng(0).normal(size=(100, 50))), asked)
    assert len(asked) == 1
