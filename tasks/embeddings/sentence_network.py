"""A pretrained network that turns texts into vectors."""

import math
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
import torch

from tasks.embeddings.batching import embed_in_parts
from tasks.embeddings.device import Device
from tasks.embeddings.model import LOCAL_AND_NO_CODE, WEIGHT_OPTIONS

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
        first = _sentence_model(folder).encode(SAMPLE_TEXT, show_progress_bar=False)
        self.model = _sentence_model(folder).eval()
        self.device = Device(self.model.device)
        self.most_tokens = self.model.max_seq_length or math.inf
        self.options = _preprocessing_options(self.model)
        # A tokenizer uses every core by itself, and is not safe in several threads.
        self.tokenizing = Lock()

        (second,) = self.vectors([SAMPLE_TEXT])
        if not np.allclose(first, second, atol=1e-4 * np.abs(first).max()):
            raise ValueError("it lacks some of its weights")
        # Two lengths, so that padding is tried too.
        self.device.choose_precision(partial(self.vectors, [SAMPLE_TEXT, f"{SAMPLE_TEXT}. " * 4]))
        self.width = len(second)

    def vectors(self, texts: list[str]) -> np.ndarray:
        return embed_in_parts(self._embed, texts, self.medium)

    def _embed(self, texts: list[str]) -> np.ndarray:
        with self.tokenizing:
            features = self.model.preprocess(texts, **self.options)
        return self.device.run(partial(self._forward, features))

    def _forward(self, features: dict[str, Any]) -> torch.Tensor:
        device = self.model.device
        on_device = dict(features)
        for name, value in features.items():
            if isinstance(value, np.ndarray | torch.Tensor):
                on_device[name] = torch.as_tensor(value, device=device)
        return self.model(on_device)["sentence_embedding"][:, : self.model.truncate_dim]


def _preprocessing_options(model: Any) -> dict[str, Any]:
    options = {"prompt": model.prompts.get(model.default_prompt_name)}
    is_encoder = getattr(model[0], "transformer_task", None) == "feature-extraction"
    # NumPy makes an array of the tokens several times sooner than PyTorch does. Other kinds of
    # model work on the tokens further, and need tensors for that.
    if is_encoder and model.modalities == ["text"]:
        options["processing_kwargs"] = {"common": {"return_tensors": "np"}}
    return options


def _sentence_model(folder: str) -> Any:
    from sentence_transformers import SentenceTransformer  # Slow to import, and only for texts.

    model = SentenceTransformer(folder, model_kwargs=dict(WEIGHT_OPTIONS), **LOCAL_AND_NO_CODE)
    # Without its files, a tokenizer of transformers loads all the same, and knows no word.
    special_tokens = getattr(model.tokenizer, "all_special_tokens", None)
    if special_tokens and len(model.tokenizer) <= len(special_tokens):
        raise ValueError("it has no tokenizer.json")
    return model
