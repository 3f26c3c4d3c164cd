"""Pretrained networks that turn pictures or texts into vectors. Only this file imports PyTorch."""

import re
from functools import lru_cache
from itertools import groupby
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from PIL import Image

from tasks.embeddings.model import PretrainedModel
from tasks.problems import SettingsError

# One pass already uses every core, or the GPU. Other threads decode meanwhile.
_ONE_AT_A_TIME, _LOADING = Lock(), Lock()
SAFELY = {"local_files_only": True, "trust_remote_code": False}
# The start of a longer text stands for it: attention takes time by the square of the length.
MOST_TOKENS = 256


def _pretrained(folder: str) -> tuple[Any, bool]:
    """The model on the best device, and whether its pooler has weights."""
    whole, loaded = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **SAFELY
    )
    # Missing weights are left random. A classifier's checkpoint often lacks the pooler's.
    if untrained := [key for key in loaded["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"it lacks weights such as {min(untrained)}")
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return whole.to(device).eval(), not loaded["missing_keys"]


class ImageNetwork:
    medium, example = "image", "facebook/dinov2-small"

    def __init__(self, folder: str) -> None:
        # Pillow resizes, so that vectors don't depend on whether torchvision is installed.
        self.prepare = transformers.AutoImageProcessor.from_pretrained(
            folder, backend="pil", **SAFELY
        )
        whole, self.pooled = _pretrained(folder)
        self.device, self.layers = whole.device, getattr(whole, "vision_model", whole)
        names = (name for name, _ in self.layers.named_parameters())
        self.has_class_token = any("cls_token" in n or "class_embedding" in n for n in names)

        sample = self.pixels(Image.radial_gradient("L").convert("RGB"))
        first, second = self.vectors([sample, sample])
        if not np.allclose(first, second, atol=0.01 * np.abs(first).max()):
            raise ValueError("it gives one picture different vectors")
        self.width = len(first)

    def pixels(self, picture: Image.Image) -> torch.Tensor:
        return self.prepare(images=picture, return_tensors="pt")["pixel_values"]

    def vectors(self, pixels: list[torch.Tensor]) -> np.ndarray:
        # Some models keep each picture's proportions, so only pictures of one shape are stacked.
        alike = (torch.cat(list(run)) for _, run in groupby(pixels, lambda one: one.shape))
        with _ONE_AT_A_TIME, torch.inference_mode():
            return np.vstack([self._pass(stacked) for stacked in alike])

    def _pass(self, pixels: torch.Tensor) -> np.ndarray:
        output = self.layers(pixel_values=pixels.to(self.device))
        if self.pooled and output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1).cpu().numpy()
        hidden = output.last_hidden_state  # Tokens, or a map of channels.
        if hidden.ndim == 4:
            return hidden.mean((2, 3)).cpu().numpy()
        # Without a class token, the first token is just the top left patch.
        return (hidden[:, 0] if self.has_class_token else hidden.mean(1)).cpu().numpy()


class SentenceNetwork:
    medium, example = "text", "sentence-transformers/all-MiniLM-L6-v2"

    def __init__(self, folder: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **SAFELY)
        # Without its files, a tokenizer loads all the same, and knows no word.
        if len(self.tokenizer) <= len(self.tokenizer.all_special_tokens):
            raise ValueError("it has no tokenizer.json")
        self.layers = _pretrained(folder)[0]
        positions = getattr(self.layers.config, "max_position_embeddings", MOST_TOKENS)
        self.length = min(MOST_TOKENS, self.tokenizer.model_max_length, positions)
        self.width = self.vectors(["a", "a few words"]).shape[1]

    def vectors(self, texts: list[str]) -> np.ndarray:
        """The mean over each text's tokens."""
        with _ONE_AT_A_TIME, torch.inference_mode():
            tokens = self.tokenizer(
                texts, padding=True, truncation=True, max_length=self.length, return_tensors="pt"
            ).to(self.layers.device)
            hidden, mask = self.layers(**tokens).last_hidden_state, tokens.attention_mask[..., None]
            return ((hidden * mask).sum(1) / mask.sum(1).clamp(min=1)).cpu().numpy()


Network = TypeVar("Network", ImageNetwork, SentenceNetwork)


def network_of(model: PretrainedModel, kind: type[Network]) -> Network:
    """The model's network, which is loaded only once in each process."""
    with _LOADING:
        return _load(model, kind.medium)


@lru_cache(maxsize=1)
def _load(model: PretrainedModel, medium: str) -> Any:
    kind = SentenceNetwork if medium == SentenceNetwork.medium else ImageNetwork
    folder, level = model.folder(), transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind(str(folder))
    except MemoryError:
        raise
    except Exception as error:  # Each architecture fails in its own way.
        error_text = " ".join(str(error).split())
        if missing := re.search(r"torchvision|timm", error_text, re.IGNORECASE):
            package = missing[0].lower()
            raise SettingsError(
                f"embeddings.model: {model.name!r} needs {package} ({error_text[:300]}). Run: pip "
                f"install {package}"
            ) from None
        reason = error_text.partition(". ")[0][:200]
        raise SettingsError(
            f"embeddings.model: {model.name!r} can't embed {kind.medium}s ({reason}). Name a model "
            f"that transformers runs without the model's own code, such as {kind.example}."
        ) from None
    finally:
        transformers.logging.set_verbosity(level)
