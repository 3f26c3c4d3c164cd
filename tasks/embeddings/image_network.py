"""A pretrained network that turns pictures into vectors."""

from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from tasks.embeddings.batching import embed_in_parts
from tasks.embeddings.device import Device
from tasks.embeddings.model import LOCAL_AND_NO_CODE, WEIGHT_OPTIONS
from tasks.embeddings.pixels import Resizing

PIXELS_PER_PATCH = 14 * 14
MOST_PICTURES_PER_PASS = 128
# Wide, tall and small, and square and large.
SAMPLE_SIZES = ((333, 250), (41, 328), (600, 600))
# Resizing only the part that is kept can round a pixel the other way, once in each direction.
MOST_LEVELS_OFF = 2.5


def _pretrained(folder: str) -> tuple[Any, bool]:
    """The model on the best device, and whether its pooler has weights."""
    model, loading_info = transformers.AutoModel.from_pretrained(
        folder, output_loading_info=True, **WEIGHT_OPTIONS, **LOCAL_AND_NO_CODE
    )
    # Missing weights are left random. A classifier's checkpoint often lacks the pooler's.
    untrained = [key for key in loading_info["missing_keys"] if "pooler" not in key]
    if untrained:
        raise ValueError(f"it lacks weights such as {min(untrained)}")
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return model.to(device).eval(), not loading_info["missing_keys"]


class ImageNetwork:
    medium = "image"
    example = "facebook/dinov2-small"

    def __init__(self, folder: str) -> None:
        # Pillow resizes, so that vectors don't depend on whether torchvision is installed.
        self.processor = transformers.AutoImageProcessor.from_pretrained(
            folder, backend="pil", **LOCAL_AND_NO_CODE
        )
        self.model, self.pooled = _pretrained(folder)
        self.device = Device(self.model.device)
        self.layers = getattr(self.model, "vision_model", self.model)
        names = (name for name, _ in self.layers.named_parameters())
        self.has_class_token = any("cls_token" in n or "class_embedding" in n for n in names)

        # A processor turns each channel's byte into `black + level * byte`.
        self.black = self._normalised_colour("black")
        self.level = (self._normalised_colour("white") - self.black) / 255
        self.resizing = self._resizing_like_the_processors()
        self.prepare = self.resizing or self._processed

        sample = self.prepare(Image.radial_gradient("L").convert("RGB"))
        first, second = self.vectors([sample, sample])
        if not np.allclose(first, second, atol=0.01 * np.abs(first).max()):
            raise ValueError("it gives one picture different vectors")
        self.device.choose_precision(partial(self.vectors, [sample]))
        self.width = len(first)
        self.patches = sample.size / 3 / PIXELS_PER_PATCH

    @property
    def pictures_per_pass(self) -> int:
        return int(np.clip(self.device.tokens_per_pass / self.patches, 1, MOST_PICTURES_PER_PASS))

    def vectors(self, pixels: list[np.ndarray]) -> np.ndarray:
        """The vectors of pictures that `prepare` has prepared."""
        # Some models keep each picture's proportions, so only pictures of one shape are stacked.
        same_shape = (list(batch) for _, batch in groupby(pixels, np.shape))
        return np.vstack([embed_in_parts(self._embed, batch, self.medium) for batch in same_shape])

    def _processed(self, picture: Image.Image) -> np.ndarray:
        return self.processor(images=picture, return_tensors="np")["pixel_values"][0]

    def _normalised_colour(self, colour: str) -> np.ndarray:
        channels = self._processed(Image.new("RGB", (64, 64), colour))
        return channels.reshape(len(channels), -1)[:, 0].astype(np.float32)

    def _resizing_like_the_processors(self) -> Resizing | None:
        """Our quicker resizing, if it gives the pixels that the model's own processor gives."""
        random = np.random.default_rng(0)
        try:
            resizing = Resizing.of(self.processor)
            for width, height in SAMPLE_SIZES:
                # Middle levels, which resizing never pushes past black or white.
                noise = Image.fromarray(random.integers(64, 192, (height, width, 3), np.uint8))
                ours = self.black + self.level * resizing(noise)
                theirs = self._processed(noise).transpose(1, 2, 0)
                most_off = MOST_LEVELS_OFF * np.abs(self.level)
                if ours.shape != theirs.shape or np.any(np.abs(ours - theirs) > most_off):
                    return None
        except (AttributeError, TypeError, ValueError):  # It has settings of another kind.
            return None
        return resizing

    def _embed(self, pixels: list[np.ndarray]) -> np.ndarray:
        return self.device.run(partial(self._forward, np.stack(pixels)))

    def _forward(self, stacked: np.ndarray) -> torch.Tensor:
        device = self.model.device
        pixels = torch.from_numpy(stacked).to(device)
        if self.resizing:  # Bytes are a quarter of the size, so they become floats only here.
            black = torch.from_numpy(self.black).to(device).view(3, 1, 1)
            level = torch.from_numpy(self.level).to(device).view(3, 1, 1)
            pixels = pixels.permute(0, 3, 1, 2).contiguous().float().mul_(level).add_(black)
        output = self.layers(pixel_values=pixels)
        if self.pooled and output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        hidden = output.last_hidden_state  # Tokens, or a map of channels.
        if hidden.ndim == 4:
            return hidden.mean((2, 3))
        # Without a class token, the first token is just the top left patch. The copy lets go of
        # the other tokens.
        return hidden[:, 0].clone() if self.has_class_token else hidden.mean(1)
