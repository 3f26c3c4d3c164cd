"""Find the model that the settings name, without loading it."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from tasks import progress
from tasks.engine.results import digest_json
from tasks.paths import digest_file
from tasks.problems import SettingsError

# All that is ever fetched or read: no code, and no pickled weights.
CONFIGS = ("config.json", "preprocessor_config.json", "processor_config.json", "router_config.json")
TOKENIZER = (
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json", "chat_template.jinja"),
    *("vocab.txt", "vocab.json", "merges.txt", "*.model"),
)
WEIGHTS = ("model.safetensors", "model-*.safetensors", "model.safetensors.index.json")
# sentence-transformers lists a model's modules, such as its pooling, in this file.
MODULES = "modules.json"
SENTENCE_CONFIGS = (MODULES, "config_sentence_transformers.json", "sentence_*_config.json")
FILES = (*CONFIGS, *SENTENCE_CONFIGS, *TOKENIZER, *WEIGHTS)
LOCAL_AND_NO_CODE = {"local_files_only": True, "trust_remote_code": False}
WEIGHT_OPTIONS = {"use_safetensors": True, "dtype": "float32"}


@dataclass(frozen=True)
class PretrainedModel:
    """Everything that the model's vectors depend on, so that it can be part of a step's key."""

    name: str
    # The hub's commit, or a digest of the folder's files.
    revision: str
    libraries: tuple[str, ...]

    def folder(self) -> Path:
        """The model's folder on this machine. A cluster's worker may have to download it first."""
        return Path(self.name) if is_folder(self.name) else _download(self.name, self.revision)


def is_folder(name: str) -> bool:
    return Path(name).is_absolute()


def find_model(name: str, for_texts: bool = False) -> PretrainedModel:
    libraries = vision_libraries(for_texts)
    folder = Path(name) if is_folder(name) else _download(name, None)
    require_weights(name, folder)
    if not is_folder(name):
        return PretrainedModel(name, folder.name, libraries)
    digests = [digest_file(str(file)) for file in _matching(folder, FILES)]
    return PretrainedModel(name, digest_json(digests), libraries)


def check_model(name: str, for_texts: bool = False) -> None:
    """Refuse what is wrong with the model, as far as that can be told without a download."""
    vision_libraries(for_texts)
    if is_folder(name):
        require_weights(name, Path(name))


def vision_libraries(for_texts: bool) -> tuple[str, ...]:
    """The versions of the libraries that compute the vectors."""
    names = ["torch", "transformers"]
    if for_texts:
        names.append("sentence-transformers")
    try:
        return tuple(map(metadata.version, names))
    except metadata.PackageNotFoundError:
        raise SettingsError(
            f"embeddings.model needs the vision extra: pip install {' '.join(names)}"
        ) from None


def require_weights(name: str, folder: Path) -> None:
    is_described = (folder / "config.json").is_file() or (folder / MODULES).is_file()
    with_safetensors = {file.parent for file in _matching(folder, ["model*.safetensors"])}
    # sentence-transformers falls back on a module's pickle if its folder has no safetensors.
    with_pickles = {file.parent for file in _matching(folder, ["pytorch_model.bin"])}
    if not is_described or not with_safetensors or with_pickles - with_safetensors:
        raise SettingsError(
            f"embeddings.model: {name!r} must hold config.json, and all its weights as "
            "model.safetensors, as transformers and sentence-transformers save them. Pickled "
            "weights, such as .bin and .pt, are never read."
        )


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    """The files that match. Subfolders are searched only in a model that is made of modules."""
    search = folder.rglob if (folder / MODULES).is_file() else folder.glob
    return sorted(file for pattern in patterns for file in search(pattern))


def _download(name: str, revision: str | None) -> Path:
    folder = _snapshot(name, revision, list(FILES))
    if (folder / MODULES).is_file():
        _snapshot(name, folder.name, [f"*/{pattern}" for pattern in FILES])
    return folder


def _snapshot(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import constants, snapshot_download, utils

    constants.HF_HUB_DISABLE_TELEMETRY = True
    step = progress.begin(f"get the model {name}", [name])

    class Bar(utils.tqdm):
        """Passes on the share of the bytes that have come."""

        def __init__(self, *arguments: Any, **named: Any) -> None:
            self.counts_bytes = named.get("unit") == "B"
            self.received = 0
            super().__init__(*arguments, **named)

        def update(self, n: int = 1) -> None:
            self.received += n
            if self.counts_bytes and self.total:
                step.shares[name] = min(self.received / self.total, 1)

    try:
        # The hub's progress bars would show on every run, across our own.
        with utils.disable_progress_bars():
            folder = snapshot_download(
                name, revision=revision, allow_patterns=patterns, tqdm_class=Bar
            )
        return Path(str(folder))
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        raise SettingsError(
            f"embeddings.model: {name!r} is no folder, and the Hugging Face hub did not give it "
            f"({type(error).__name__}). Check its name, the connection and, for a private model, "
            "HF_TOKEN."
        ) from None
