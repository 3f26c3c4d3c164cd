import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import StandardScaler

from tasks.methods import probes
from tasks.methods.linking import link
from tasks.methods.similarity import similar_pairs


@pytest.mark.parametrize("seed", range(12))
def test_few_pairs_make_the_clusters_that_all_pairs_would(seed):
    rng = np.random.default_rng(seed)
    vectors = (rng.normal(size=(90, 3)) * rng.uniform(0.1, 9, (90, 1))).astype(np.float32)
    vectors[rng.integers(90, size=3)] = 0
    least, cosine = rng.uniform(0.85, 0.995), cosine_similarity(vectors)
    pairs = np.array(similar_pairs(vectors, least, tile=int(rng.integers(5, 120))))
    ends = pairs[:, :2].astype(int)
    count, expected = connected_components(cosine >= least)
    assert (link(90, [], ends) == expected).all() and len(pairs) == 90 - count
    assert np.allclose(pairs[:, 2], cosine[*ends.T], atol=1e-5)


def test_equal_vectors_reach_a_cosine_of_one_and_need_a_pair_each():
    distinct = np.random.default_rng(0).normal(size=(20, 384)).astype(np.float32)
    assert len(similar_pairs(np.tile(distinct, (30, 1)), 1.0, tile=128)) == 600 - 20


@pytest.mark.parametrize("penalty", [1, 30, 1000])
def test_a_probe_on_soft_labels_is_scikit_learns_on_weighted_rows(penalty):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(150, 6)) * [1, 1e4, 1e-4, 1, 5, 0] + [0, 0, 0, 50, 1, 7]).astype("f4")
    shares = rng.dirichlet([0.3] * 3, 150)
    shares[x[:, 1] > 0] = [1, 0, 0]
    standard = StandardScaler().fit_transform(x.astype(float))
    oracle = LogisticRegression(C=1 / penalty, tol=1e-8).fit(
        standard.repeat(3, axis=0), np.tile([0, 1, 2], 150), shares.ravel()
    )
    found = probes.predict(probes.fit(x, shares, penalty), x)
    assert np.allclose(found, oracle.predict_proba(standard), atol=0.005)


def test_a_class_without_rows_gets_next_to_nothing():
    x = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    weights = probes.fit(x, np.eye(3)[(x[:, 0] > 0) * 1], probes.strength(0))
    assert probes.predict(weights, x)[:, 2].max() < 0.01
