"""Text vectors and ridge regression, beside scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge

from tasks.methods.texts import ridge, tfidf

PIECES = [
    "a",
    "Ab",
    "abc",
    "ΟΔΟΣ",
    "İz",
    "你好",
    "😀",
    "don't",
    "!?",
    " ",
    " ",
    "\n\t",
    "\xa0",
    "_1",
]


def made_up_texts(count, seed):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(PIECES, rng.integers(12))) for _ in range(count)]


@pytest.mark.parametrize("view", tfidf.VIEWS)
def test_vectors_are_those_of_scikit_learn(view, monkeypatch):
    monkeypatch.setattr(tfidf, "CHARACTERS_AT_ONCE", 300)
    texts = made_up_texts(200, seed=0)
    vocabulary = tfidf.Vocabulary.of(view, texts)
    oracle = TfidfVectorizer(**tfidf.VIEWS[view]).fit(texts)
    terms = vocabulary.terms.to_pylist()
    assert sorted(terms) == sorted(oracle.vocabulary_)
    columns = [oracle.vocabulary_[term] for term in terms]
    for new in (made_up_texts(50, seed=1), ["", " "], ["zzz"]):
        expected = oracle.transform(new).toarray()[:, columns]
        x = vocabulary.weigh(new)
        assert x @ np.eye(len(terms)) == pytest.approx(expected, abs=1e-6)
        assert x.T @ np.eye(len(new)) == pytest.approx(expected.T, abs=1e-6)
        assert x[-1:] @ np.eye(len(terms)) == pytest.approx(expected[-1:], abs=1e-6)


def test_the_runs_of_a_common_word_are_stored_once():
    texts = [f"absolutely {number}" for number in range(100)]
    x = tfidf.Vocabulary.of("characters", texts).weigh(texts)
    in_full = TfidfVectorizer(**tfidf.VIEWS["characters"]).fit_transform(texts)
    assert x.words.nnz + x.word_terms.nnz + x.rest.nnz < in_full.nnz / 4


@pytest.mark.parametrize("view", tfidf.VIEWS)
def test_the_commonest_terms_are_kept_whatever_the_order_of_the_texts(view, monkeypatch):
    monkeypatch.setattr(tfidf, "CHARACTERS_AT_ONCE", 300)
    monkeypatch.setattr(tfidf, "MOST_TERMS", 40)
    texts = made_up_texts(200, seed=0)
    options = {key: value for key, value in tfidf.VIEWS[view].items() if key != "sublinear_tf"}
    counter = CountVectorizer(**options)
    counts = counter.fit_transform(texts).toarray().sum(axis=0)
    ranked = sorted(zip(-counts, counter.get_feature_names_out(), strict=True))
    assert tfidf.Vocabulary.of(view, texts[::-1]).terms.to_pylist() == [t for _, t in ranked[:40]]


@pytest.mark.parametrize("classes", [4, 2 * ridge.CLASSES_AT_ONCE + 5])
def test_ridge_is_scikit_learns_also_for_a_class_without_rows(classes, monkeypatch):
    monkeypatch.setattr(ridge, "TOLERANCE", 1e-6)
    rng = np.random.default_rng(0)
    x = sparse.random_array((60, 90), density=0.2, rng=rng, format="csr", dtype=np.float32)
    shares = np.eye(classes)[rng.integers(classes - 1, size=60)]
    oracle = Ridge(alpha=2).fit(x.toarray(), shares)
    expected = np.vstack([oracle.coef_.T, oracle.intercept_])
    assert ridge.regress(x, shares, 2) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rows, classes", [(1, 2), (5, 30), (2000, 2), (2000, 30)])
def test_every_class_is_solved_closely_also_a_rare_one(rows, classes):
    rng = np.random.default_rng(0)
    x = sparse.random_array((rows, 300), density=0.05, rng=rng, format="csr", dtype=np.float32)
    truth = rng.integers(1, classes, size=rows)
    truth[0] = 0
    shares = np.eye(classes)[truth]
    expected = Ridge(alpha=1).fit(x.toarray(), shares).coef_.T
    errors = np.linalg.norm(ridge.regress(x, shares, 1)[:-1] - expected, axis=0)
    assert (errors <= 0.1 * np.linalg.norm(expected, axis=0) + 1e-6).all()
