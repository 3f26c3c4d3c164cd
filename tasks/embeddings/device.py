"""Run a network's passes on its device, one at a time, in the precision that suits it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from tasks.problems import SettingsError

# A pass takes about this many tokens of text, or patches of images. A GPU needs large passes to be
# busy. A CPU gains nothing from them, and small ones show progress more often.
TOKENS_PER_PASS = {"cuda": 32_768, "cpu": 2048}
TOKENS_ON_OTHER_DEVICES = 8192
HALF_PRECISION_DEVICES = {"cuda"}
# Half precision may move a vector by this share of its length, which leaves a cosine of 0.999.
MOST_ROUNDING = 0.045
# cuDNN's attention is left out. It builds a plan for each new shape, and our shapes keep changing.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
Pass = Callable[[], torch.Tensor]


class Device:
    """Other threads prepare the next passes, and store results, while one pass runs."""

    def __init__(self, device: torch.device) -> None:
        self.type = device.type
        self.uses_half_precision = False
        # Always the same thread, since PyTorch keeps a GPU's handles and plans for each thread.
        self.thread = ThreadPoolExecutor(1)

    @property
    def tokens_per_pass(self) -> int:
        return TOKENS_PER_PASS.get(self.type, TOKENS_ON_OTHER_DEVICES)

    def run(self, forward: Pass) -> np.ndarray:
        """The vectors that `forward` computes, as float32."""
        return self.thread.submit(self._finite_vectors, forward).result()

    def choose_precision(self, embed_sample: Callable[[], np.ndarray]) -> None:
        """Use half precision if the device gains by it, and the sample's vectors stay the same."""
        if self.type not in HALF_PRECISION_DEVICES:
            return
        exact = embed_sample()
        self.uses_half_precision = True
        try:
            moved = np.linalg.norm(embed_sample() - exact, axis=1)
        except RuntimeError:  # Some layers don't work in half precision.
            moved = np.inf
        if np.any(moved > MOST_ROUNDING * np.linalg.norm(exact, axis=1)):
            self.uses_half_precision = False

    @torch.inference_mode()
    def _finite_vectors(self, forward: Pass) -> np.ndarray:
        if self.uses_half_precision:
            with torch.autocast(self.type, torch.float16), sdpa_kernel(ATTENTION):
                vectors = forward().float().cpu().numpy()
            if np.isfinite(vectors).all():
                return vectors
            # Half precision ends at 65,504, and this model's numbers go beyond that.
            self.uses_half_precision = False
        vectors = forward().float().cpu().numpy()
        if not np.isfinite(vectors).all():
            raise SettingsError(
                "embeddings.model gives vectors with missing or infinite numbers, so its weights "
                "may be damaged. Name another model."
            )
        return vectors
