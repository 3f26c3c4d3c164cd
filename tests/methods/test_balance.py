from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_val_score

from flows import BalancedKFold
from tasks.methods.folds.balance import balance
from tasks.methods.folds.classic import group_k_fold, round_robin
from tasks.methods.folds.floor import joint_floor, quantity_floors
from tasks.methods.folds.quantities import fold_totals, imbalance


def with_rows(counts):
    counts = np.asarray(counts)
    amounts = np.column_stack([counts.sum(axis=1), counts])
    return sparse.csr_array(amounts[:, amounts.any(axis=0)])


def assignment(splitter, *data):
    fold = np.full(len(data[0]), -1)
    for index, (_, test) in enumerate(splitter.split(*data)):
        fold[test] = index
    return fold


def grouped(seed=0, rows=900):
    rng = np.random.default_rng(seed)
    return (
        rng.normal(size=(rows, 2)),
        rng.choice(3, rows, p=[0.7, 0.2, 0.1]),
        rng.geometric(0.02, rows),
    )


def test_the_floor_never_exceeds_the_optimum_and_the_search_reaches_it():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        units, count = rng.integers(4, 10), int(rng.integers(2, 4))
        amounts = with_rows(rng.geometric(0.2, (units, 2)) - [0, 1])
        splits = np.eye(count)[np.array(list(product(range(count), repeat=units)))]
        totals = np.einsum("suf,uq->sfq", splits, amounts.toarray())
        optimum = np.abs(totals * count / amounts.sum(axis=0) - 1).max(axis=(1, 2)).min()
        assert (
            max(quantity_floors(amounts, count).max(), joint_floor(amounts, count))
            <= optimum + 1e-9
        )
        fold = balance(amounts, count, seed, steps=600)
        assert set(fold) == set(range(count))
        assert imbalance(fold_totals(amounts, fold, count)) == pytest.approx(optimum)


@pytest.mark.parametrize("seed", range(10))
def test_the_only_even_split_is_found(seed):
    a, b, c, d = balance(with_rows([[0, 1, 0], [1, 1, 0], [1, 0, 1], [0, 0, 1]]), 2, seed)
    assert a == c != b == d


@pytest.mark.parametrize("classes", [2, 100])
def test_many_units_reach_the_floor(classes):
    counts = np.random.default_rng(0).multinomial(3, np.ones(classes) / classes, 9000)
    amounts = with_rows(counts)
    found = imbalance(fold_totals(amounts, balance(amounts, 5), 5))
    assert found <= quantity_floors(amounts, 5).max() + 1e-4


def test_pinned_units_stay_and_the_others_make_up_for_them():
    pinned = np.array([0] * 10 + [-1] * 20)
    fold = balance(with_rows(np.ones((30, 1), int)), 3, pinned=pinned)
    assert (fold[:10] == 0).all() and np.bincount(fold).tolist() == [10, 10, 10]


def test_classic_methods():
    sizes, free = np.array([5, 9, 5, 1, 7]), np.full(5, -1)
    assert round_robin(sizes, 2, free).tolist() == [0, 0, 1, 0, 1]
    assert group_k_fold(sizes, 2, free).tolist() == [1, 0, 0, 1, 1]


def test_the_splitter_keeps_groups_whole_and_is_never_behind_scikit_learn():
    for x, y, groups in map(grouped, range(3)):
        ours, theirs = (
            assignment(s, x, y, groups) for s in (BalancedKFold(), StratifiedGroupKFold())
        )
        assert pd.Series(ours).groupby(groups).nunique().max() == 1
        assert imbalance(pd.crosstab(ours, y).to_numpy()) <= imbalance(
            pd.crosstab(theirs, y).to_numpy()
        )


def test_row_order_has_no_say_but_the_seed_has():
    x, y, groups = grouped()
    order = np.random.default_rng(1).permutation(len(y))
    fold = assignment(BalancedKFold(), x, y, groups)
    assert (assignment(BalancedKFold(), x[order], y[order], groups[order]) == fold[order]).all()
    assert adjusted_rand_score(fold, assignment(BalancedKFold(seed=1), x, y, groups)) < 0.3


def test_the_splitter_serves_as_cv():
    x, y, groups = grouped()
    assert len(cross_val_score(LogisticRegression(), x, y, groups=groups, cv=BalancedKFold(4))) == 4
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=BalancedKFold(3))
        assert search.fit(x, y, groups=groups).n_splits_ == 3


def test_the_splitter_honours_embargo_and_background():
    frame = np.arange(600)
    objects = (frame % 50 < 10).astype(int)
    splitter = BalancedKFold(
        3, sequence=np.zeros(600), frame=frame, objects=objects, gap=5, embargo=7, background=0.5
    )
    for train, test in splitter.split(frame):
        assert np.abs(train[:, None] - test).min() > 7
        assert objects[test].mean() == 0.5


def test_the_splitter_refuses_with_both_numbers():
    with pytest.raises(ValueError, match=r"5 folds.*3 units"):
        list(BalancedKFold().split(range(6), groups=list("aabbcc")))
    with pytest.raises(ValueError, match="groups has 2 rows, but X has 6"):
        list(BalancedKFold().split(range(6), groups=[1, 2]))


@pytest.mark.parametrize("name", ["gap", "embargo", "block", "background"])
def test_the_splitter_refuses_negative_spacing(name):
    with pytest.raises(ValueError, match=f"{name} is -1"):
        list(BalancedKFold(2, sequence=[0, 1], frame=[0, 0], **{name: -1}).split(range(2)))


def test_whole_amounts_are_binned_and_sparse_labels_are_read():
    rng, groups = np.random.default_rng(0), np.arange(200)
    prices = rng.permutation(10_000)[:200]
    fold = assignment(BalancedKFold(), groups, prices, groups)
    assert np.bincount(fold[np.argsort(prices)[-40:]]).tolist() == [8] * 5
    tags = rng.integers(2, size=(200, 3))
    folds = [assignment(BalancedKFold(), groups, y, groups) for y in (tags, sparse.csr_array(tags))]
    assert (folds[0] == folds[1]).all()


def test_a_splitter_without_groups_says_so():
    with pytest.warns(UserWarning, match="enable_metadata_routing"):
        list(BalancedKFold(2).split(range(4)))
