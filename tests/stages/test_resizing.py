"""Our resizing stands in for a model's own processor only where the vectors stay the same."""

import numpy as np
import pytest

from tests.pictures import picture

pytestmark = pytest.mark.slow
CROP = {"height": 28, "width": 28}


@pytest.mark.parametrize(
    ("name", "settings", "is_ours"),
    [
        ("Bit", {"size": {"shortest_edge": 32}, "crop_size": CROP}, True),
        ("ViT", {"size": {"height": 24, "width": 32}}, True),
        ("ConvNext", {"size": {"shortest_edge": 28}}, True),
        ("Bit", {"size": {"shortest_edge": 24}, "crop_size": CROP}, False),  # It pads.
        ("MobileViT", {"size": {"shortest_edge": 32}, "crop_size": CROP}, False),  # Blue first.
    ],
)
def test_vectors_are_those_of_the_models_own_processor(tmp_path, name, settings, is_ours):
    transformers = pytest.importorskip("transformers", reason="needs the vision extra")
    pytest.importorskip("torch", reason="needs the vision extra")
    from tasks.embeddings.image_network import ImageNetwork

    transformers.set_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    model = transformers.ResNetModel(config).eval()
    processor = getattr(transformers, f"{name}ImageProcessorPil")(**settings)
    for part in (model, processor):
        part.save_pretrained(tmp_path)
    network = ImageNetwork(str(tmp_path))
    assert bool(network.resizing) == is_ours

    pictures = [picture(seed, size) for seed, size in enumerate([(97, 60), (20, 51), (32, 32)])]
    theirs = model(**processor(pictures, return_tensors="pt")).pooler_output.flatten(1).detach()
    ours = network.vectors([network.prepare(one) for one in pictures])
    assert np.allclose(ours, theirs, atol=0.002 * theirs.abs().max())
