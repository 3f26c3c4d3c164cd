"""Load a pretrained network once, and say in plain words why one can't be loaded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar

import transformers

from tasks.embeddings.batching import MEMORY_ADVICE, is_out_of_memory
from tasks.embeddings.image_network import ImageNetwork
from tasks.embeddings.model import PretrainedModel
from tasks.embeddings.sentence_network import SentenceNetwork
from tasks.problems import SettingsError

_LOADING = Lock()
Network = TypeVar("Network", ImageNetwork, SentenceNetwork)


def network_of(model: PretrainedModel, network_type: type[Network]) -> Network:
    """The model's network, which is loaded only once in each process."""
    with _LOADING:
        return _load(model, network_type.medium)


@lru_cache(maxsize=1)
def _load(model: PretrainedModel, medium: str) -> Any:
    network_type = SentenceNetwork if medium == SentenceNetwork.medium else ImageNetwork
    folder = model.folder()
    try:
        with _quiet_transformers():
            return network_type(str(folder))
    except SettingsError:
        raise
    except Exception as error:  # Each architecture fails in its own way.
        if is_out_of_memory(error):
            message = f"There is too little memory to run {model.name!r} on even one {medium}."
            raise MemoryError(f"{message} {MEMORY_ADVICE}") from error
        error_text = " ".join(str(error).split())
        missing = re.search(r"torchvision|timm", error_text, re.IGNORECASE)
        if missing:
            package = missing[0].lower()
            raise SettingsError(
                f"embeddings.model: {model.name!r} needs {package} ({error_text[:300]}). Run: pip "
                f"install {package}"
            ) from None
        reason = error_text.partition(". ")[0][:200]
        raise SettingsError(
            f"embeddings.model: {model.name!r} can't embed {network_type.medium}s ({reason}). "
            "Name a model that transformers runs without the model's own code, such as "
            f"{network_type.example}."
        ) from None


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """The settings are put back afterwards, since our caller may use the library too."""
    logging = transformers.logging
    level = logging.get_verbosity()
    shows_progress = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if shows_progress:
            logging.enable_progress_bar()
