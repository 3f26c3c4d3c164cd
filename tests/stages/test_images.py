import json
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from flows import DataError
from flows.cli import exit_status
from flows.inspecting import audit
from tasks.export.files import file_names, safe_names
from tasks.formats.images import UnusableImage, image_size, open_image
from tasks.images import files
from tasks.init.draft import write_draft
from tasks.methods.duplicates import find_duplicates
from tasks.settings.loading import load_settings
from tests.exports import contents, exported, overwrite_images, withhold_pseudo_rows
from tests.partial_runs import publish_folds, training_set_of
from tests.pictures import class_folders, picture, saved
from tests.project import Project, codes, folds_of, table, warning


def test_class_folders_under_split_folders_with_litter(project):
    for number, name in enumerate(
        f"{s}/{c}/é {n}.JPG" for s in ("train", "val") for c in "ab" for n in range(3)
    ):
        project.write(f"pets/{name}", saved(picture(number), "JPEG"))
    for litter in ("a/._x.jpg", "a/Thumbs.db", "__MACOSX/a/x.jpg", "a/.ipynb_checkpoints/x.png"):
        project.write(f"pets/train/{litter}", "litter")
    project.write("pets/test/new.png", saved(picture(99)))
    project.set(data={"labelled": "pets", "unlabelled": "pets/test/"})
    run = project.run_until("fold_allocation")
    rows = training_set_of(project, run).table.to_pandas()
    assert rows.iloc[0, :3].to_dict() == {
        "id": "pets/train/a/é 0.JPG",
        "label": "a",
        "split": "train",
    }
    assert run.summary["rows"] == {"labelled": 12, "unlabelled": 1} and codes(run) <= {"high-floor"}
    with pytest.raises(DataError, match=r"1 image in no class folder: 'test/new\.png'"):
        project.set(data={"unlabelled": None}).run_until("fold_allocation")


def test_a_folder_that_repeats_the_classes_is_no_class(project):
    class_folders(project, 10).write("train/augmented data/cat/x.png", saved(picture(50)))
    run = project.run_until("fold_allocation")
    assert set(training_set_of(project, run).table.to_pandas().label) == {"cat", "dog"}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_table_points_to_images_and_names_give_columns(project):
    names = [f"v{n % 5}_mp4-{n:03}_jpg" for n in range(30)]
    for number, name in enumerate(names[3:]):
        project.write(f"jpeg/{name}.jpg", saved(picture(number), "JPEG"))
    project.write(f"jpeg/{names[1]}.jpg", "not a picture")
    project.write(f"jpeg/{names[2]}.jpg", saved(Image.new("1", (11_000, 10_000))))
    project.rows({"id": names}, images="jpeg/{id}.jpg", name_pattern="{video}_mp4-{frame}_*")
    run = project.set(data={"groups": "video"}).run_until("fold_allocation")
    assert table(run, "stages/images").problem[:3].tolist() == ["missing", "broken", "oversized"]
    assert all(name in warning(run, "unusable-images") for name in names[:3])
    rows = training_set_of(project, run).table.to_pandas()
    assert rows.id.tolist() == names[3:] and rows.groupby("video").fold.nunique().max() == 1
    assert len(folds_of(project.set(data={"groups": None}).run_until("fold_allocation"))) == 27
    with pytest.raises(DataError, match=r"30 of 30 images.*data\.images"):
        project.set(data={"images": "jpg/{id}.jpg"}).run_until("fold_allocation")


def test_identical_files_are_duplicates_that_the_audit_counts(project):
    class_folders(project, top="all/train").set(data={"labelled": "all"})
    for name, seed in {"valid/cat/a": 0, "valid/cat/b": 1, "valid/cat/c": 77}.items():
        project.write(f"all/{name}.png", saved(picture(seed)))
    run = publish_folds(project)
    assert run.summary["duplicates"]["dropped"] == 1 and "b.png" in warning(
        run, "conflicting-duplicates"
    )
    assert audit(load_settings(project.config), "split").copy_in_training == {"valid": 2}
    fold = folds_of(publish_folds(project.set(duplicates={"drop": False})))
    assert len(fold) == 23 and fold["all/valid/cat/a.png"] == fold["all/train/cat/0.png"]


def test_only_new_and_changed_files_are_read(project, monkeypatch):
    publish_folds(class_folders(project, 70).set(duplicates={"near": False}))
    read, seen = files.read_file, []
    monkeypatch.setattr(files, "read_file", lambda path: seen.append(path) or read(path))
    project.write("train/cat/new.png", saved(picture(70))).write(
        "train/cat/0.png", saved(picture(2))
    )
    (project.folder / "train/dog/1.png").unlink()
    run = publish_folds(project, rebalance=True)
    assert sorted(path.rpartition("/")[2] for path in seen) == ["0.png", "new.png"]
    assert run.summary["duplicates"]["dropped"] == 1 and len(folds_of(run)) == 69
    publish_folds(project)
    assert len(seen) == 2


def test_every_kind_of_image_looks_as_it_should():
    grey = picture(0).convert("L")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    white = Image.new("RGBA", grey.size, "white")
    white.putalpha(grey)
    files = [
        *(saved(grey, kind) for kind in ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")),
        *(saved(Image.fromarray(np.asarray(grey, np.uint16) * 16), k) for k in ("PNG", "TIFF")),
        saved(grey.convert("CMYK"), "JPEG"),
        saved(grey.convert("P")),
        saved(white),
        saved(Image.merge("LA", [Image.new("L", grey.size), ImageOps.invert(grey)])),
        *(saved(grey.rotate(90, expand=True), kind, exif=exif) for kind in ("JPEG", "PNG", "WEBP")),
    ]
    for data in files:
        image = open_image(data, 80)
        assert image.size == image_size(data) == grey.size and image.mode == "RGB"
        assert np.corrcoef(np.ravel(image.convert("L")), np.ravel(grey))[0, 1] > 0.98
    for data in (files[0][:-400], b"", saved(grey, "EPS")):
        with pytest.raises(UnusableImage, match="broken"):
            open_image(data, 80)


def test_near_copies_are_linked_and_only_exact_ones_dropped():
    label, same = np.array([0, 0, 1, 0, -1, -1, -1, -1]), np.array([0, 0, -1, -1, -1, 1, 1, -1])
    near, none = np.array([[1, 2], [3, 4], [6, 7]]), np.empty((0, 2), int)
    found = find_duplicates(np.arange(8), 4, label, none, [same], near, drop=True)
    assert " ".join(found.status) == "linked dropped linked linked known kept copy kept"
    assert found.cluster.tolist() == [0, 0, 0, 1, 1, 2, 2, 2] and found.labels_differ.sum() == 3


def with_pictures(project):
    """Scored rows with images, an unsafe class name, and two identical files."""
    project.scored(150, 60, models="a").set(data={"images": "img/{id}.png", "positive": "../up"})
    project.edit("train.csv", lambda rows: rows.assign(label=rows.label.map({0: "ok", 1: "../up"})))
    for number in range(210):
        project.write(f"img/r{number:04}.png", saved(picture(number % 209, (24, 24))))
    project.set(labels={"precision": 0.8}, duplicates={"near": False})
    return project.set(folds={"count": 3}, review={"check": 5, "ask": 2, "suspects": 1})


@pytest.fixture
def pictured(project):
    return with_pictures(project)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """One run with its charts, which tests may export but not change."""
    project = with_pictures(Project(tmp_path_factory.mktemp("pictured")))
    return project, project.set(duplicates=None).run(charts=True)


@pytest.fixture
def copied(finished, project):
    """That run in an output folder which a test may change."""
    original, run = finished
    shutil.copytree(original.out, project.out, symlinks=True)
    return project, replace(run, path=project.out / run.path.relative_to(original.out))


def export(project, kind, folder, *flags):
    to = folder / "to" / kind
    assert (
        exit_status(["export", str(project.config), "--format", kind, "--to", str(to), *flags]) == 0
    )
    return to


def test_exported_folders_hold_each_folds_rows_and_stay_inside(finished, tmp_path):
    pictured, run = finished
    rows = table(run, "training_set").set_index("id")
    for flag in (None, "--copy", "--no-copy"):
        check_exported_folders(pictured, rows, flag, tmp_path)


def check_exported_folders(pictured, rows, flag, folder):
    before = contents(pictured.folder / "img")
    to = export(pictured, "folders", folder, *filter(None, [flag]))
    assert [path.name for path in to.parent.iterdir()] == ["folders"]
    to = to.rename(folder / f"moved{flag}")
    for fold in range(3):
        train, val = (
            {p.stem for p in to.glob(f"fold-{fold}/{part}/*/*")} for part in ("train", "val")
        )
        held, withheld = rows.fold == fold, rows.withheld_from.map(lambda folds, k=fold: k in folds)
        assert val == set(rows.index[held]) and train == set(rows.index[~held & ~withheld])
    assert sorted(path.stem for path in to.glob("all/*/*")) == sorted(rows.index)
    for path in [*to.glob("all/*/*"), *to.glob("fold-*/*/*/*")]:
        assert path.parent.name == {"ok": "ok", "../up": "_._up"}[rows.label[path.stem]]
        original = pictured.folder / "img" / path.name
        assert path.read_bytes() == before[original]
        leads_to = {None: to / "images" / path.name, "--copy": path, "--no-copy": original}
        assert path.resolve() == leads_to[flag]
    if flag != "--no-copy":
        assert overwrite_images(to) and contents(pictured.folder / "img") == before


def test_the_export_says_where_the_pseudo_labelled_images_are(copied):
    pictured, run = copied
    pseudo = set(table(run, "training_set").query("source == 'pseudo'").id)
    for copy, withheld, words in [(None, [0, 1, 2], "only in all/"), (False, [1], "can inflate")]:
        withhold_pseudo_rows(run, withheld)
        to, said = exported(pictured, "folders", copy)
        holders = {p.relative_to(to).parts[0] for p in to.rglob("*.png") if p.stem in pseudo}
        assert holders - {"images"} == {"all", *(f"fold-{k}" for k in {0, 1, 2} - {*withheld})}
        assert words in said and said.count(f"({len(pseudo)} pseudo-labelled)") == 4 - len(withheld)


def test_folds_take_their_own_labels_and_nothing_tied_to_the_test_part(pictured):
    pictured.edit("train.csv", lambda rows: rows.assign(part=["test"] * 12 + ["train"] * 138))
    pictured.edit("test.csv", lambda rows: rows.assign(group=rows.group.mask(rows.index < 9, "g0")))
    pictured.edit("oof_a.csv", lambda rows: rows.assign(fold=rows.index // 3 % 3))
    for fold in range(3):
        scores = pictured.read("sub_a.csv")
        pictured.write(f"sub_a_{fold}.csv", scores.assign(pred=np.roll(scores.pred, fold)))
    pictured.write("answers.csv", {"id": ["r0150", "r0170", "r0171"], "answer": ["ok"] * 3})
    run = pictured.set(
        data={"split": "part"},
        scores={
            "unlabelled": {"files": "sub_{model}_{fold}.csv", "column": "pred"},
            "fold": "fold",
        },
        labels={"precision": None, "agreement": 1},
        review={"answers": "answers.csv"},
    ).run()
    to, said = exported(pictured, "folders")

    def classes(folder):
        paths = list(to.glob(f"{folder}/*/*"))
        assert len({path.stem for path in paths}) == len(paths)
        return {path.stem: path.parent.name.replace("_._", "../") for path in paths}

    assert classes("test") == dict(pictured.read("train.csv")[:12][["id", "label"]].to_numpy())
    assert classes("all") == dict(table(run, "training_set")[["id", "label"]].to_numpy())
    barred = {*classes("test"), *pictured.read("test.csv").id[:9]}
    assert not barred & {p.stem for top in ("all", "fold-*") for p in to.glob(f"{top}/**/*.png")}
    labels = table(run, "pseudo_labels_by_fold").query("reason.isna()")
    for fold in range(3):
        own = dict(labels[labels.fold == fold][["id", "label"]].to_numpy())
        new = {row: name for row, name in classes(f"fold-{fold}/train").items() if row >= "r0150"}
        assert new == own | {"r0170": "ok", "r0171": "ok"} and len(own) > 9
    assert "of their own" in said and "2 answered" in said and "test: 12 images" in said


@pytest.fixture
def users_image(finished):
    """An image of the finished run, which a test may change: it is put back."""
    path = finished[0].folder / "img/r0001.png"
    content = path.read_bytes()
    yield path
    path.write_bytes(content)


def test_without_links_images_are_copied_and_a_changed_one_is_refused(
    copied, users_image, monkeypatch
):
    def refuse(*_):
        raise PermissionError

    project, _ = copied
    monkeypatch.setattr(Path, "symlink_to", refuse)
    for copy in (None, False):
        paths = list(exported(project, "folders", copy)[0].glob("fold-*/*/*/r0001.png"))
        assert [path.read_bytes() for path in paths] == [saved(picture(1, (24, 24)))] * 3
    users_image.write_bytes(saved(picture(2)))
    with pytest.raises(DataError, match=r"r0001\.png has changed since the last run"):
        exported(project, "folders", True)


def test_exported_files_have_an_ending_that_readers_know():
    names = file_names({"a": "x/a.PNG", "b": "x/b.jfif", "c": "x/c"})
    assert list(names.values()) == ["a.PNG", "b.jpg", "c.jpg"]


def test_safe_names_are_distinct_steps():
    names = ["..", "a/b", "a\\b", "A_b", "con", "", "é" * 300, "x.", "ok"]
    safe = safe_names({name: name for name in names}).values()
    assert len({name.lower() for name in safe}) == len(names) and "ok" in safe
    assert not [
        n for n in safe if set(n) & set("/\\") or n[0] == "." or n == "con" or len(n.encode()) > 255
    ]


def test_the_report_and_label_studio_show_pictures(finished, tmp_path):
    pictured, run = finished
    page = (run.path / "report.html").read_text()
    assert all(title in page for title in ("largest clusters", "least sure", "likely mislabelled"))
    assert page.count("data:image/jpeg") == 2 + 12 + 12
    to = export(pictured, "label-studio", tmp_path)
    tasks = json.loads((to / "tasks.json").read_text())
    assert all(task["data"]["image"].startswith("data:image/jpeg") for task in tasks)
    assert "$image" in (to / "config.xml").read_text()


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["a", "b"], {"labelled": "./"}),
        (["d/train/a", "d/train/b", "d/test"], {"labelled": "d/train/", "unlabelled": "d/test/"}),
        (["train/a", "train/b", "valid/a", "new"], {"labelled": "./", "unlabelled": "new/"}),
        (
            ["seg_train/seg_train/a", "seg_train/seg_train/b", "seg_test/seg_test/a"],
            {"labelled": "./"},
        ),
    ],
)
def test_init_finds_class_folders(project, folders, expected):
    for number in range(24):
        project.write(f"{folders[number % len(folders)]}/{number}.png", saved(picture(number)))
    settings = tomllib.loads(write_draft(project.folder)[0].read_text())
    assert settings == {"data": expected}
    run = project.run_until("fold_allocation")
    assert set(training_set_of(project, run).table.to_pandas().label) == {"a", "b"}


def test_init_finds_the_column_that_names_images(project):
    project.scored(30, 12, models=()).config.unlink()
    for number in range(42):
        project.write(
            f"{'train' if number < 30 else 'test'}_images/r{number:04}.jpg", saved(picture(number))
        )
    path, _, unused = write_draft(project.folder)
    data = tomllib.loads(path.read_text())["data"]
    assert (data["images"], data["unlabelled_images"]) == (
        "train_images/{id}.jpg",
        "test_images/{id}.jpg",
    )
    assert not unused and not table(project.run_until("ingestion"), "stages/images").problem.count()
