import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from tasks.engine import keys
from tasks.images import files, scanning
from tasks.methods.copies import comparing
from tasks.report import clusters, pictures
from tests.partial_runs import publish_folds
from tests.pictures import class_folders, picture, saved
from tests.project import by_id, codes, folds_of, table, warning


@pytest.fixture
def copies(project):
    class_folders(project, 40)
    for seed in range(0, 12, 2):
        project.write(f"train/cat/mirrored {seed}.png", saved(ImageOps.mirror(picture(seed))))
    return project


def linked(run):
    pairs = table(run, "stages/near_pairs")
    return {frozenset(pair) for pair in zip(pairs.id, pairs.other, strict=True)}


def watch(monkeypatch, module, name):
    """The first argument of each call."""
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given[0]) or real(*given))
    return calls


def test_copies_share_a_fold_and_identical_files_are_compared_once(copies):
    copies.write("train/cat/same.png", saved(picture(0))).write("train/cat/broken.png", "no")
    for name, shade in {"black": 0, "white": 255}.items():
        copies.write(f"train/dog/{name}.png", saved(Image.new("L", (40, 40), shade)))
    run = copies.run_until("fold_allocation")
    pairs = [(f"train/cat/{n}.png", f"train/cat/mirrored {n}.png") for n in range(0, 12, 2)]
    assert linked(run) == set(map(frozenset, pairs))
    assert all(folds_of(run)[one] == folds_of(run)[other] for one, other in pairs)
    clusters = by_id(run, "stages/duplicates").set_index("id").cluster
    assert clusters["train/cat/same.png"] == clusters["train/cat/mirrored 0.png"]


def test_a_second_page_has_every_cluster_and_says_where_it_cuts(copies, monkeypatch):
    monkeypatch.setattr(clusters, "MOST_IN_A_CLUSTER", 2)
    monkeypatch.setattr(pictures, "MOST_OTHER_PICTURES", 5)
    copies.write("train/cat/turned 10.png", saved(picture(10).rotate(180)))
    found = copies.run_until("duplicate_removal").result
    shown = found.rows, found.images, found.labels, found.duplicates
    drawn = copies.runner(pictures.draw_copies, *shown, None)
    page = drawn.published()[drawn.galleries[0].page].read_bytes().decode()
    assert all(f"train/cat/mirrored {seed}.png<" in page for seed in range(0, 12, 2))
    assert page.count("<img") == 5 and page.count("names and no pictures") == 1
    assert "These are its first 2." in page


def test_a_later_run_reads_and_aligns_only_what_is_new(copies, monkeypatch, tmp_path):
    aligned = watch(monkeypatch, comparing, "similarities")
    publish_folds(copies)
    at_first = sum(map(len, aligned))
    publish_folds(copies)
    assert [d.cached for d in copies.runner.produced if d.result.stage == "near_copies"] == [True]

    aligned.clear()
    read = watch(monkeypatch, files, "read_file")
    later = publish_folds(copies.write("train/dog/turned.png", saved(picture(1).rotate(180))))
    assert len(read) == 1 and 0 < sum(map(len, aligned)) <= 10 < at_first
    assert {"train/dog/1.png", "train/dog/turned.png"} in linked(later)
    fresh = publish_folds(copies, out=tmp_path / "afresh")
    for name in ("stages/near_pairs", "stages/image_comparisons"):
        assert table(later, name).equals(table(fresh, name))


def test_an_upgrade_reads_and_compares_nothing_again(copies, monkeypatch):
    before = publish_folds(copies)
    monkeypatch.setattr(keys, "_code_digest", lambda: "a later release")
    monkeypatch.setattr(keys, "package_versions", lambda: {"prefect": "99"})
    read = watch(monkeypatch, files, "read_file")
    aligned = watch(monkeypatch, comparing, "similarities")
    assert linked(publish_folds(copies)) == linked(before) and not copies.runner.produced[0].cached
    # With other rows the search runs again, but looks its comparisons up.
    (copies.folder / "train/dog/1.png").unlink()
    publish_folds(copies)
    assert not read and sum(map(len, aligned)) <= 5
    monkeypatch.setattr(scanning.scan_batch, "version", "another scan")
    publish_folds(copies)
    assert len(read) >= 45


def test_a_truncated_image_gets_no_fold_even_without_the_search(project):
    whole = saved(picture(99), "JPEG")
    class_folders(project, 10).write("train/cat/cut.jpg", whole[: len(whole) * 3 // 4])
    run = project.set(duplicates={"near": False}).run_until("fold_allocation")
    assert len(folds_of(run)) == 10 and "cut.jpg" in warning(run, "unusable-images")


@pytest.mark.parametrize("count", [5, 25])
def test_pictures_that_nothing_tells_apart_still_get_folds(project, count):
    for seed in range(count):
        noise = np.random.default_rng(seed).normal(0, 3, (80, 96, 3))
        grainy = Image.fromarray((picture(0) + noise).clip(0, 255).astype(np.uint8))
        project.write(f"train/{seed}.png", saved(grainy))
    run = project.set(data={"labelled": "train/"}).run_until("fold_allocation")
    assert folds_of(run).value_counts().tolist() == [count // 5] * 5
    assert f"{count} images look like copies" in warning(run, "shared-background")


def test_chess_gets_even_folds(real_data, project):
    shutil.unpack_archive(real_data / "images/chess/chess.zip", project.folder / "chess")
    run = project.set(data={"labelled": "chess/", "test": []}).run_until("fold_allocation")
    assert folds_of(run).value_counts().between(55, 60).all() and len(folds_of(run)) == 289
    assert "shared-background" in codes(run) and "large-cluster" not in codes(run)
