import pytest
from PIL import Image, ImageOps

from tasks.images import scanning
from tasks.methods.copies import search
from tests.pictures import class_folders, picture, saved
from tests.project import by_id, folds_of, table


@pytest.fixture
def copies(project):
    class_folders(project, 40).set(duplicates={"near": True})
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
    run = copies.run()
    pairs = [(f"train/cat/{n}.png", f"train/cat/mirrored {n}.png") for n in range(0, 12, 2)]
    assert linked(run) == set(map(frozenset, pairs))
    assert all(folds_of(run)[one] == folds_of(run)[other] for one, other in pairs)
    clusters = by_id(run, "stages/duplicates").set_index("id").cluster
    assert clusters["train/cat/same.png"] == clusters["train/cat/mirrored 0.png"]


def test_a_later_run_reads_and_aligns_only_what_is_new(copies, monkeypatch, tmp_path):
    aligned = watch(monkeypatch, search, "similarities")
    copies.run()
    at_first = sum(map(len, aligned))
    copies.run()
    assert [d.cached for d in copies.runner.produced if d.result.stage == "near_copies"] == [True]

    aligned.clear()
    read = watch(monkeypatch, scanning, "read_file")
    later = copies.write("train/dog/turned.png", saved(picture(1).rotate(180))).run()
    assert len(read) == 1 and 0 < sum(map(len, aligned)) <= 10 < at_first
    assert {"train/dog/1.png", "train/dog/turned.png"} in linked(later)
    fresh = copies.run(out=tmp_path / "afresh")
    for name in ("stages/near_pairs", "stages/image_comparisons"):
        assert table(later, name).equals(table(fresh, name))
