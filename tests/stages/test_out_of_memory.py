"""A batch that doesn't fit in memory is split, and the model is not blamed."""

import numpy as np
import pytest

from tasks.embeddings.batching import embed_in_parts
from tasks.embeddings.model import PretrainedModel

ERRORS = [
    RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    MemoryError(),
]


def with_room_for(most, error):
    def embed(items):
        if len(items) > most:
            raise error
        return np.array(items)[:, None]

    return embed


@pytest.mark.parametrize("error", ERRORS)
def test_smaller_batches_give_every_vector_in_order(error):
    for most in (1, 3, 11):
        vectors = embed_in_parts(with_room_for(most, error), list(range(11)), "text")
        assert vectors.ravel().tolist() == list(range(11))
    with pytest.raises(MemoryError, match=r"even one text.*embeddings\.model"):
        embed_in_parts(with_room_for(0, error), [1, 2, 3], "text")


def test_another_error_is_not_taken_for_a_lack_of_memory():
    with pytest.raises(RuntimeError, match="shapes"):
        embed_in_parts(with_room_for(1, RuntimeError("shapes differ")), [1, 2], "text")


@pytest.mark.slow
def test_pytorchs_own_error_is_recognised_in_a_pass_and_while_a_model_loads(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the vision extra")
    from tasks.embeddings import network, sentence_network

    def embed(items):
        torch.empty(2**60 if len(items) > 1 else 1, dtype=torch.uint8)
        return np.array([items])

    assert embed_in_parts(embed, [4, 5], "image").tolist() == [[4], [5]]
    monkeypatch.setattr(sentence_network, "_sentence_model", lambda folder: embed([1, 2]))
    with pytest.raises(MemoryError, match="too little memory to run"):
        network.network_of(PretrainedModel(str(tmp_path), "", ()), network.SentenceNetwork)
