"""The folds of the last run, which the next one keeps."""

from dataclasses import dataclass, field
from typing import Any

from tasks.inputs.files import filesystem
from tasks.inputs.settings import Settings
from tasks.storage.results import Stored
from tasks.storage.runs import Output, read_json
from tasks.storage.store import is_whole

ASSIGNMENT = "stages/assignment"


@dataclass(frozen=True)
class KeptFolds:
    """Where the last run's assignment lies or, in `reset`, why it can't be kept."""

    path: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    reset: str | None = None


def fold_settings(settings: Settings) -> dict[str, Any]:
    """The settings whose change starts the folds afresh. Defaults are left out, so that a setting
    added in a later version changes nothing."""
    parts: dict[str, Any] = dict.fromkeys(["seed", "sequences", "folds"], True)
    parts |= {"data": {"id", "label", "groups"}, "duplicates": {"same"}}
    chosen = settings.model_dump(mode="json", include=parts, exclude_defaults=True)
    if chosen.get("folds", {}).get("count") == 5:
        del chosen["folds"]["count"]
    return {name: value for name, value in chosen.items() if value != {}}


def kept_folds(output: Output, settings: Settings, allocation: Stored) -> KeptFolds:
    if not (latest := output.latest()):
        return KeptFolds()
    # The store holds a second copy of both the manifest and the assignment.
    manifest = latest.manifest or read_json(output.last_manifest)
    kept = manifest.get("kept_folds")
    if kept and kept["settings"] != (now := fold_settings(settings)):
        changed = [
            n for n in sorted({*now, *kept["settings"]}) if now.get(n) != kept["settings"].get(n)
        ]
        return KeptFolds(reset=f"Fold settings changed ({', '.join(changed)})")
    if kept and kept["allocation"] == allocation.key and kept["as_allocated"]:
        return KeptFolds()  # Keeping them would change nothing, so the stored result serves.
    if name := manifest.get("files", {}).get(f"{ASSIGNMENT}.parquet"):
        stored, published = f"{output.store.objects}/{name}", f"{latest.path}/{ASSIGNMENT}.parquet"
        if not is_whole(stored, name) and is_whole(published, name):
            filesystem(stored).cp_file(published, stored)
        if kept and is_whole(stored, name):
            return KeptFolds(stored, {part: kept[part] for part in ("count", "rows")})
    return KeptFolds(reset="The last run's folds are missing or damaged")
