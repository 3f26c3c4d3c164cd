"""Each fold as a folder for each class, as torchvision, timm and Keras read them."""

from pathlib import Path

from tasks.dataset.boxes import BoxClasses
from tasks.export.files import file_names, image_files, place_images, safe_names
from tasks.export.members import fold_members
from tasks.export.target import FinishedRun
from tasks.problems import SettingsError, a_few


def export_folders(run: FinishedRun, folder: Path, target: Path, copy: bool) -> str:
    if run.read(BoxClasses) is not None:
        raise SettingsError(
            "--format folders needs one class for each image, but these images hold boxes. Use "
            "--format yolo or --format coco."
        )
    if not (files := image_files(run)) or not run.summary.settings["data"]["label"]:
        raise SettingsError("--format folders needs rows that are images, with a data.label.")
    folds, names = list(fold_members(run)), file_names(files)
    classes = sorted({name for parts in folds for rows in parts.values() for name in rows.label})
    places, lines, empty = safe_names({name: name for name in classes}), [], set()
    for fold, parts in enumerate(folds):
        for part, rows in parts.items():
            top, rows = folder / f"fold-{fold}" / part, rows[rows.id.isin(files)]
            # Readers number the classes by the folders that they find, so none may be absent.
            for place in places.values():
                (top / place).mkdir(parents=True)
            members = zip(rows.id, rows.label, strict=True)
            place_images(((files[i], top / places[c] / names[i]) for i, c in members), copy)
            empty |= set(classes) - set(rows.label)
        new = (parts["train"].source != "labelled").sum()
        sizes = (
            f"{len(parts['train']):,} to train on ({new:,} newly labelled), {len(parts['val']):,}"
        )
        lines.append(f"fold-{fold}: {sizes} to validate on")
    if renamed := [f"{name} as {place}" for name, place in places.items() if name != place]:
        lines.append(f"Classes with other folder names: {a_few(renamed, 20)}.")
    if empty:
        lines.append(
            f"Some folders of {a_few(sorted(empty))} are empty; torchvision needs allow_empty."
        )
    return "\n".join([f"Wrote {target}", *lines])
