"""A GPU's passes, tried on the CPU: their size, and half precision where it is safe."""

import weakref

import numpy as np
import pytest

from flows import SettingsError
from tasks.embeddings.batching import embed_in_parts, text_passes


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the vision extra")


@pytest.fixture
def gpu(torch, monkeypatch):
    from tasks.embeddings import device

    monkeypatch.setattr(device, "HALF_PRECISION_DEVICES", {"cpu"})
    return device.Device(torch.device("cpu"))


def summed(gpu, torch, *numbers):
    """A pass that adds the numbers up."""
    return gpu.run(lambda: torch.tensor([numbers]) @ torch.ones(len(numbers), 1))


@pytest.mark.slow
def test_a_pass_that_overflows_is_done_again_in_full_precision(gpu, torch):
    gpu.choose_precision(lambda: summed(gpu, torch, 1.0, 2.0))
    halved = summed(gpu, torch, 0.1)
    assert halved.dtype == np.float32 and halved.item() == float(np.float16(0.1))
    assert summed(gpu, torch, 6e4, 6e4) == 1.2e5
    assert summed(gpu, torch, 0.1) == np.float32(0.1)
    with pytest.raises(SettingsError, match="infinite"):
        summed(gpu, torch, np.nan)


@pytest.mark.slow
@pytest.mark.parametrize("numbers", [(4097.0, -4096.0), (6e4, 6e4)])
def test_a_model_that_half_precision_changes_keeps_full_precision(gpu, torch, numbers):
    gpu.choose_precision(lambda: summed(gpu, torch, *numbers))
    assert summed(gpu, torch, 0.1) == np.float32(0.1)


@pytest.mark.slow
def test_a_pass_that_ran_out_of_memory_has_freed_it_before_the_next(gpu, torch):
    held = []

    def forward(items):
        assert not any(tensor() is not None for tensor in held)
        tensor = torch.tensor(items)[:, None]
        if len(items) > 1:
            held.append(weakref.ref(tensor))
            raise torch.OutOfMemoryError("CUDA out of memory")
        return tensor

    vectors = embed_in_parts(lambda items: gpu.run(lambda: forward(items)), [1, 2, 3, 4], "text")
    assert vectors.ravel().tolist() == [1, 2, 3, 4] and len(held) == 2


def test_each_text_is_in_one_pass_that_fits_and_has_little_padding():
    lengths = np.append(np.random.default_rng(0).geometric(0.05, 1000), [0, 5000])
    passes = list(text_passes(lengths, 2048))
    assert sorted(np.concatenate(passes)) == list(range(1002))
    padded = [len(part) * lengths[part].max() for part in passes]
    assert padded[0] == 5000 and max(padded[1:]) <= 2048
    assert sum(padded) < 1.2 * lengths.sum() and len(passes) < 20
