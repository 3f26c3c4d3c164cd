"""Remove old runs, and the stored stages that only they used."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tasks.paths import is_remote
from tasks.output.runs import OutputFolder, manifest_of

# S3 has no lock, so anything this young may belong to a run that is still going.
REMOTE_GRACE = timedelta(days=1)


@dataclass(frozen=True)
class Pruned:
    runs: int
    files: int
    size: int


def prune(output: OutputFolder, keep: int, dry_run: bool = False) -> Pruned:
    """Keep the newest `keep` runs, the latest successful one, and all that they stored."""
    runs = output.run_paths()
    kept = set(runs[max(len(runs) - keep, 0) :])
    if latest := output.latest():
        kept.add(latest.path)
    needed = set()
    for manifest in filter(None, map(manifest_of, kept)):
        needed |= {*manifest.stored, *manifest.files.values()}

    def spare(folder: str) -> dict[str, int]:
        young = datetime.now(UTC) - REMOTE_GRACE
        return {
            path: about["size"]
            for path, about in output.files.find(folder, detail=True).items()
            if path.rpartition("/")[2] not in needed
            and not (is_remote(folder) and about["LastModified"] > young)
        }

    old = {path: files for path in runs if path not in kept and (files := spare(path))}
    stored = spare(output.store.records) | spare(output.store.objects)
    if not dry_run:
        for path in old:
            # The summary goes first, so that a half-removed run never looks whole.
            if output.files.exists(f"{path}/summary.json"):
                output.files.rm_file(f"{path}/summary.json")
            output.files.rm(path, recursive=True)
        for path in stored:
            output.files.rm_file(path)
    size = sum(stored.values()) + sum(sum(files.values()) for files in old.values())
    return Pruned(len(old), len(stored), size)
