"""Export each part with one folder per class, as torchvision, timm and Keras read them."""

from dataclasses import replace
from pathlib import Path

from tasks import progress
from tasks.export.files import ALL_READ, file_names, image_files, safe_names
from tasks.export.finished_run import FinishedRun
from tasks.export.image_store import ImageStore
from tasks.export.members import describe, parts_of
from tasks.problems import SettingsError, a_few


def export_folders(run: FinishedRun, folder: Path, destination: Path, copy: bool | None) -> str:
    files = image_files(run)
    if not files or not run.summary.settings["data"]["label"]:
        raise SettingsError("--format folders needs rows that are images, with a data.label.")
    parts = [replace(part, rows=part.rows[part.rows.id.isin(files)]) for part in parts_of(run)]
    classes = sorted({name for part in parts for name in part.rows.label})
    store = ImageStore(run, folder, file_names(files, ALL_READ), copy)
    class_folders = safe_names({name: name for name in classes})
    lines = describe(run, parts)
    sometimes_empty = set()
    for part in progress.tracked("export", parts):
        part_folder = folder / part.folder
        if part.fold is not None:
            part_folder /= part.name
        # Readers number the classes by the folders that they find, so none may be absent.
        for class_folder in class_folders.values():
            (part_folder / class_folder).mkdir(parents=True)
        for image, label in zip(part.rows.id, part.rows.label, strict=True):
            store.put(image, part_folder / class_folders[label])
        sometimes_empty |= set(classes) - set(part.rows.label)
    # timm numbers only the classes that have files, unless it is given this list.
    class_map = "".join(f"{class_folder}\n" for class_folder in sorted(class_folders.values()))
    (folder / "class_map.txt").write_text(class_map, encoding="utf-8")
    renamed = [
        f"{name} as {class_folder}"
        for name, class_folder in class_folders.items()
        if name != class_folder
    ]
    if renamed:
        lines.append(f"Classes with other folder names: {a_few(renamed, 20)}.")
    if sometimes_empty:
        lines.append(
            f"Some folders of {a_few(sorted(sometimes_empty))} are empty. torchvision needs "
            "allow_empty, and timm --class-map class_map.txt, or it numbers the classes "
            "differently there."
        )
    return "\n".join([f"Wrote {destination}", *lines])
