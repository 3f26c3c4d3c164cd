"""Find the model that the settings name, without loading it."""

from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from tasks.engine.results import digest_json
from tasks.paths import digest_file
from tasks.problems import SettingsError

# All that is ever fetched or read: no code, and no pickled weights.
CONFIGS = ("config.json", "preprocessor_config.json", "processor_config.json")
TOKENIZER = ("tokenizer*.json", "special_tokens_map.json", "vocab.txt", "vocab.json", "merges.txt")
WEIGHTS = ("model.safetensors", "model-*.safetensors", "model.safetensors.index.json")
FILES = (*CONFIGS, *TOKENIZER, *WEIGHTS)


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


def find_model(name: str) -> PretrainedModel:
    libraries = vision_libraries()
    folder = Path(name) if is_folder(name) else _download(name, None)
    require_weights(name, folder)
    if not is_folder(name):
        return PretrainedModel(name, folder.name, libraries)
    files = sorted(file for pattern in FILES for file in folder.glob(pattern))
    return PretrainedModel(name, digest_json([digest_file(str(file)) for file in files]), libraries)


def check_model(name: str) -> None:
    """Refuse what is wrong with the model, as far as that can be told without a download."""
    vision_libraries()
    if is_folder(name):
        require_weights(name, Path(name))


def vision_libraries() -> tuple[str, ...]:
    try:
        return metadata.version("torch"), metadata.version("transformers")
    except metadata.PackageNotFoundError:
        raise SettingsError(
            'embeddings.model needs the vision extra: pip install "labelfold[vision]"'
        ) from None


def require_weights(name: str, folder: Path) -> None:
    if not (folder / "config.json").is_file() or not any(folder.glob("model*.safetensors")):
        raise SettingsError(
            f"embeddings.model: {name!r} must hold config.json and model.safetensors, as "
            "transformers saves them. Pickled weights, such as .bin and .pt, are never read."
        )


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import constants, snapshot_download, utils

    constants.HF_HUB_DISABLE_TELEMETRY = True
    utils.disable_progress_bars()  # They would show on every run, across our own.
    try:
        return Path(str(snapshot_download(name, revision=revision, allow_patterns=list(FILES))))
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        raise SettingsError(
            f"embeddings.model: {name!r} is no folder, and the Hugging Face hub did not give it "
            f"({type(error).__name__}). Check its name, the connection and, for a private model, "
            "HF_TOKEN."
        ) from None
