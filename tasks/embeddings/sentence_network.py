"""A pretrained network that turns texts into vectors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from tasks.embeddings.batching import embed_in_parts, text_passes
from tasks.embeddings.device import Device
from tasks.embeddings.model import LOCAL_AND_NO_CODE, WEIGHT_OPTIONS
from tasks.embeddings.tokens import tokenizer_of

SAMPLE_TEXT = "a few words"


class SentenceNetwork:
    """The vectors of sentence-transformers, which pools as the model's own files say.

    This does the work of the library's `encode` in two halves, so that the next texts are tokenized
    while a GPU works on these.
    """

    medium = "text"
    example = "sentence-transformers/all-MiniLM-L6-v2"

    def __init__(self, folder: str) -> None:
        # The library leaves missing weights random and raises nothing. Two loadings then differ.
        trial = _sentence_model(folder)
        first = trial.encode(SAMPLE_TEXT, show_progress_bar=False)
        trial.to("meta")  # This frees its weights now, which a small GPU may need.
        self.model = _sentence_model(folder).eval()
        self.device = Device(self.model.device)
        self.tokenizer = tokenizer_of(self.model)
        self.width = len(first)

        (second,) = self.vectors([SAMPLE_TEXT])
        if not np.allclose(first, second, atol=1e-4 * np.abs(first).max()):
            raise ValueError("it lacks some of its weights")
        # Two lengths, so that padding is tried too.
        self.device.choose_precision(partial(self.vectors, [SAMPLE_TEXT, f"{SAMPLE_TEXT}. " * 4]))

    def vectors(
        self, texts: list[str], advance: Callable[[float], None] = lambda share: None
    ) -> np.ndarray:
        """The texts' vectors. Before each pass, `advance` is told the share that is done."""
        items, lengths = self.tokenizer.read(texts)
        vectors = np.empty((len(texts), self.width), np.float32)
        done = 0
        for part in text_passes(lengths, self.device.tokens_per_pass):
            advance(done / len(texts))
            vectors[part] = embed_in_parts(self._embed, [items[at] for at in part], self.medium)
            done += len(part)
        return vectors

    def _embed(self, items: list[Any]) -> np.ndarray:
        return self.device.run(partial(self._forward, self.tokenizer.features(items)))

    def _forward(self, features: dict[str, Any]) -> torch.Tensor:
        device = self.model.device
        on_device = {
            name: value.to(device) if torch.is_tensor(value) else value
            for name, value in features.items()
        }
        return self.model(on_device)["sentence_embedding"][:, : self.model.truncate_dim]


def _sentence_model(folder: str) -> Any:
    from sentence_transformers import SentenceTransformer  # Slow to import, and only for texts.

    model = SentenceTransformer(folder, model_kwargs=dict(WEIGHT_OPTIONS), **LOCAL_AND_NO_CODE)
    # Without its files, a tokenizer of transformers loads all the same, and knows no word.
    special_tokens = getattr(model.tokenizer, "all_special_tokens", None)
    if special_tokens and len(model.tokenizer) <= len(special_tokens):
        raise ValueError("it has no tokenizer.json")
    return model
