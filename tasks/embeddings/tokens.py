"""Turn texts into what a sentence model takes. On a GPU, this is the slow part."""

import math
import operator
from itertools import chain
from threading import Lock
from typing import Any

import numpy as np
import torch

BYTES_PER_TOKEN = 4
# A tokenizer holds each text to its end, also where the model cuts it, so this bounds the memory.
CHARACTERS_AT_ONCE = 1_000_000
SAMPLE_TEXTS = ["  Ça va?\tYES,  it's 東京 🙂\n", "", "[SEP] </s> <mask>", "a few words. " * 3000]


class LibraryTokenizer:
    """The way of sentence-transformers, which suits every model."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.prompt = model.prompts.get(model.default_prompt_name)
        # The library changes its tokenizer's settings as it goes, which is not safe in threads.
        self.lock = Lock()

    def read(self, texts: list[str]) -> tuple[list[Any], np.ndarray]:
        """For each text, what `features` takes, and about how many tokens it has."""
        tokens = np.array([len(text.encode()) for text in texts]) / BYTES_PER_TOKEN + 2
        return texts, np.minimum(tokens, self.model.max_seq_length or math.inf)

    def features(self, items: list[Any]) -> dict[str, Any]:
        """The model's input for one pass."""
        with self.lock:
            return dict(self.model.preprocess(items, prompt=self.prompt))


class QuickTokenizer:
    """Calls the library's compiled tokenizer directly, which spares most of the work in Python."""

    def __init__(self, library: LibraryTokenizer) -> None:
        self.prompt = library.prompt or ""
        # This also tells the compiled tokenizer where to cut a long text.
        self.sample = library.features(SAMPLE_TEXTS)
        self.padding = library.model.tokenizer.pad_token_id
        compiled = library.model.tokenizer.backend_tokenizer
        self.compiled = type(compiled).from_str(compiled.to_str())
        self.compiled.no_padding()

    def read(self, texts: list[str]) -> tuple[list[Any], np.ndarray]:
        texts = [self.prompt + text for text in texts]
        group = np.cumsum(list(map(len, texts))) // CHARACTERS_AT_ONCE
        starts = np.unique(group, return_index=True)[1]
        tokens = []
        for start, end in zip(starts, [*starts[1:], len(texts)], strict=True):
            tokens += [text.ids for text in self.compiled.encode_batch_fast(texts[start:end])]
        return tokens, np.array(list(map(len, tokens)))

    def features(self, items: list[Any]) -> dict[str, Any]:
        lengths = np.array(list(map(len, items)))
        is_token = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(is_token.shape, self.padding, np.int64)
        ids[is_token] = np.fromiter(chain.from_iterable(items), np.int64)
        arrays = {
            "input_ids": ids,
            "attention_mask": is_token.astype(np.int64),
            "token_type_ids": np.zeros_like(ids),
        }
        return {
            name: torch.from_numpy(arrays[name]) if torch.is_tensor(value) else value
            for name, value in self.sample.items()
        }

    def agrees_with(self, library: LibraryTokenizer) -> bool:
        # The short texts alone too, in case the library pads every pass to one length.
        for texts in (SAMPLE_TEXTS, SAMPLE_TEXTS[:2]):
            ours = self.features(self.read(texts)[0])
            for name, theirs in library.features(texts).items():
                equal = torch.equal if torch.is_tensor(theirs) else operator.eq
                if not equal(ours[name], theirs):
                    return False
        return True


def tokenizer_of(model: Any) -> LibraryTokenizer | QuickTokenizer:
    """The quick one, if it gives the model just what the library gives it."""
    library = LibraryTokenizer(model)
    try:
        quick = QuickTokenizer(library)
        return quick if quick.agrees_with(library) else library
    except Exception:  # Each other kind of model fails in its own way.
        return library
