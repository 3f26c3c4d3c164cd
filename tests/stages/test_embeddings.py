import importlib.util
import io
import json
import sys
from importlib import metadata
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import softmax

from flows import DataError, SettingsError
from flows.inspecting import check
from tasks.embeddings import embedding, model, pixels, pretrained
from tasks.embeddings.files import read_embeddings
from tasks.embeddings.model import find_model
from tasks.embeddings.result import Embeddings, VectorTable, as_lists
from tasks.engine import keys
from tasks.engine.runner import Runner
from tasks.engine.store import Store
from tasks.methods import probes
from tasks.paths import InputFile
from tasks.settings.loading import load_settings
from tests.partial_runs import publish_folds
from tests.pictures import class_folders, picture, saved
from tests.project import by_id, codes, folds_of, read_given, table

IDS = [f"r{n}" for n in range(6)]
VECTORS = np.arange(18, dtype=np.float32).reshape(6, 3) / 4 - 1
LISTS = pd.DataFrame({"id": IDS, "vector": list(VECTORS)})
WIDE = pd.DataFrame(VECTORS, columns=["e0", "e1", "e2"]).assign(id=IDS)


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def read(project, files):
    project.rows({"id": IDS[:4], "label": [0, 1] * 2}, unlabelled="test.csv")
    project.write("test.csv", {"id": IDS[4:]}).set(embeddings={"files": list(files)})
    for name, content in files.items():
        project.write(name, content)
    settings, run = load_settings(project.config), Runner(Store(str(project.out)))
    sources = [InputFile(path) for path in settings.embeddings.files]
    return run(read_embeddings, read_given(run, settings).rows, sources, settings.data, None)


@pytest.mark.parametrize(
    "files",
    [
        {"v.parquet": LISTS[::-1].assign(size=3, tags=[["a"]] * 6)},
        {"v.csv": LISTS},
        {"v.csv": LISTS.assign(vector=VECTORS.tolist())},
        {"v.csv": LISTS.assign(vector=[list(row) for row in VECTORS])},
        {"v.jsonl": LISTS.to_json(orient="records", lines=True)},
        {"v.csv": WIDE.assign(label=1, path="a.jpg").to_csv()},
        {"v.csv": WIDE.rename(columns={"e0": 0, "e1": 1, "e2": 2}).to_csv(sep=";", decimal=",")},
        {"a.parquet": WIDE[3:], "b.csv": WIDE[:3][["id", "e2", "e1", "e0"]]},
        {"v.npy": npy(VECTORS.astype(np.float16))},
        {"a.npy": npy(VECTORS[:4]), "b.npy": npy(VECTORS[4:, None])},
    ],
)
def test_vectors_as_users_save_them(project, files):
    found = read(project, files)
    assert np.array_equal(found.matrix(), VECTORS) and not found.notices


def test_stray_columns_and_ids_are_left_out_and_named(project):
    found = read(project, {"v.csv": pd.concat([WIDE, WIDE[:1].assign(id="old")]).assign(width=9)})
    assert np.array_equal(found.matrix(), VECTORS)
    assert "'width'" in found.notices[0].message and "'old'" in found.notices[1].message


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"v.csv": WIDE[1:]}, "no vector for 1 row: 'r0'"),
        ({"v.csv": WIDE.assign(id=WIDE.id + ".jpg")}, "'r0'.*no row has, such as 'r0.jpg'"),
        ({"a.csv": WIDE, "b.csv": WIDE[2:3]}, "more than one vector for 1 row: 'r2'"),
        ({"v.csv": WIDE.assign(e1=[1, None, 1, 1, np.inf, 1])}, "2 vectors .* 'r1', 'r4'"),
        ({"v.parquet": LISTS.assign(vector=[None, *VECTORS[1:]])}, "1 vector .* 'r0'"),
        ({"v.parquet": LISTS.assign(vector=[VECTORS[0, :2], *VECTORS[1:]])}, "not 3 numbers long"),
        ({"v.csv": LISTS.assign(vector=[np.ones(2000)] * 6)}, "whole lists"),
        ({"v.parquet": LISTS.assign(other=LISTS.vector)}, "one column of lists"),
        ({"a.csv": WIDE[:3], "b.csv": WIDE[3:].drop(columns="e2")}, "same columns"),
        ({"a.npy": npy(VECTORS[4:]), "b.npy": npy(VECTORS[:4])}, "4 labelled and then 2"),
        ({"a.npy": npy(VECTORS[:4]), "b.npy": npy(VECTORS[4:, :2])}, "one model"),
        ({"v.npy": npy(VECTORS.astype(object))}, "not an array of numbers"),
    ],
)
def test_vectors_that_dont_fit_are_refused(project, files, message):
    with pytest.raises(DataError, match=message):
        read(project, files)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"embeddings": {}}, "either model or files"),
        ({"embeddings": {"model": "./absent"}}, "is no folder"),
        ({"embeddings": {"model": "a/b"}}, "needs a folder of images"),
        ({"duplicates": {"similarity": 0.9}}, r"needs \[embeddings\]"),
        ({"embeddings": {"files": "v.npy"}, "training": {"features": "x"}}, "remove training"),
    ],
)
def test_settings_that_dont_fit(project, sections, message):
    with pytest.raises(SettingsError, match=message):
        load_settings(project.set(**sections).config)


def test_similar_rows_share_a_fold_and_all_stay(project):
    rng = np.random.default_rng(0)
    vectors = np.tile(rng.normal(size=(10, 30)), (3, 1)) + rng.normal(0, 0.02, (30, 30))
    project.rows({"id": range(30)}).write("v.npy", npy(vectors))
    project.set(embeddings={"files": "v.npy"}, duplicates={"similarity": 0.98})
    run = project.run_until("fold_allocation")
    fold = folds_of(run)
    assert len(fold) == 30 and (fold.groupby(fold.index.astype(int) % 10).nunique() == 1).all()
    assert len(table(run, "stages/near_pairs")) == 20
    with pytest.raises(DataError, match=r"similarity = 0.01 links 30 of the 30.*large-cluster"):
        project.set(duplicates={"similarity": 0.01}).run_until("fold_allocation")


def two_folders(project, count=90):
    """Three classes, their vectors, and a broken image without a vector on either side."""
    classes, rng = np.array(["cat", "dog", "elk"]), np.random.default_rng(0)
    class_folders(project, count, classes=classes)
    new = [f"test/{n}.png" for n in range(count)]
    for number, name in enumerate(new):
        project.write(name, saved(picture(count + number)))
    project.write("train/cat/broken.png", b"?").write("test/broken.png", b"?")
    ids, label = (
        [f"train/{classes[n % 3]}/{n}.png" for n in range(count)] + new,
        np.arange(2 * count) % 3,
    )
    vectors = (4 * np.eye(8)[label] + rng.normal(size=(len(ids), 8))).astype(np.float32)
    project.write("v.parquet", {"id": ids, "vector": list(vectors)})
    project.set(data={"unlabelled": "test/"}, embeddings={"files": "v.parquet"})
    project.set(training={"models": 2}, labels={"precision": 0.9, "scope": "all"})
    return pd.Series(classes[label], ids), pd.DataFrame(vectors, ids)


@pytest.mark.slow
def test_two_folders_get_labels_and_probes_that_reproduce_the_predictions(project, monkeypatch):
    truth, vectors = two_folders(project)
    seen, fit = [], probes.fit
    monkeypatch.setattr(probes, "fit", lambda x, *rest: seen.append(x) or fit(x, *rest))
    run = project.run()
    assert seen and all(x.any(axis=1).all() for x in seen)
    labels = table(run, "pseudo_labels").set_index("id")
    assert labels.reason["test/broken.png"] == "unusable-image"
    given = labels.label.dropna()
    assert len(given) > 75 and (given == truth[given.index]).mean() > 0.9

    predictions = table(run, "predictions").set_index("id")
    x, weights = vectors.loc[predictions.index], map(np.load, run.path.glob("models/*.npy"))
    p = [softmax(x.to_numpy() @ w[:-1] + w[-1], axis=1) for w in weights]
    classes = json.loads((run.path / "models/features.json").read_text())["classes"]
    assert len(p) == 10 and len(predictions) == 90
    assert np.allclose(np.mean(p, axis=0), predictions[[f"p_{name}" for name in classes]])
    assert all(stage["cached"] for stage in project.run().summary["stages"].values())


@pytest.mark.slow
def test_probes_on_folds_in_time(project):
    project.scored(300, 100, models="")
    rows = pd.concat([project.read("train.csv"), project.read("test.csv")])
    project.edit("train.csv", lambda rows: rows.assign(day=rows.index // 3))
    project.edit("test.csv", lambda rows: rows.assign(day=200))
    project.write("v.npy", npy(np.column_stack([rows.x, np.ones(400)])))
    project.set(scores=None, data={"time": "day"}, folds={"method": "time", "count": 3})
    run = project.set(embeddings={"files": "v.npy"}, training={"models": 2}).run()
    saved_as = sorted(path.name for path in run.path.glob("models/*.npy"))
    assert saved_as == ["probe-01-all.npy", "probe-02-all.npy"]
    assert (
        (by_id(run, "predictions").p_1 > 0.5) == (project.truth[300:] == "1").values
    ).mean() > 0.8


def test_without_the_extra_one_line_says_what_to_install(project, monkeypatch):
    def version(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(model.metadata, "version", version)
    class_folders(project).set(embeddings={"model": "facebook/dinov2-small"})
    with pytest.raises(SettingsError, match=r"^[^\n]*pip install torch transformers\nNothing was"):
        publish_folds(project)
    assert "vision extra" in str(check(load_settings(project.config)).problems.errors)


def test_check_fetches_nothing_and_says_so(project, monkeypatch):
    monkeypatch.setattr(model, "vision_libraries", lambda for_texts: ())
    monkeypatch.setattr(model, "_download", pytest.fail)
    two_folders(project, 15)
    project.set(embeddings={"files": None, "model": "a/b"}, duplicates={"similarity": 0.9})
    found = check(load_settings(project.config))
    assert not found.problems.errors
    assert sum(line.startswith("Not tried") for line in found.understood) == 3
    project.write("a/b/config.json", "{}").write("a/b/pytorch_model.bin", b"")
    project.set(labels={"precision": {"yak": 0.9}, "scope": "class"})
    errors = str(check(load_settings(project.config)).problems.errors)
    assert "safetensors" in errors and "yak" in errors


@pytest.fixture
def transformers():
    pytest.importorskip("torch", reason="needs the vision extra")
    return pytest.importorskip("transformers", reason="needs the vision extra")


@pytest.mark.slow
def test_a_hub_model_embeds_each_image_once_as_transformers_does(
    project, transformers, monkeypatch
):
    from tasks.embeddings.network import ImageNetwork, network_of

    name = "facebook/dinov2-small"
    class_folders(project, 6).write("train/cat/cut.jpg", saved(picture(0), "JPEG")[:900])
    project.write("train/cat/copy.jpg", saved(picture(0), "JPEG", quality=95))
    project.set(embeddings={"model": name}, duplicates={"similarity": 0.98}, folds={"count": 2})
    run = publish_folds(project)
    vectors = table(run, "stages/embeddings").set_index("id").vector
    assert vectors["train/cat/cut.jpg"] is None and "unusable-images" in codes(run)
    assert "train/cat/copy.jpg" in table(run, "stages/near_pairs")[["id", "other"]].to_numpy()
    assert network_of(find_model(name), ImageNetwork).resizing
    oracle = transformers.pipeline("image-feature-extraction", name, device="cpu")
    assert np.allclose(vectors["train/dog/1.png"], oracle(picture(1), pool=True)[0], atol=0.05)

    opened, read_file = [], pixels.read_file
    monkeypatch.setattr(pixels, "read_file", lambda at: opened.append(at) or read_file(at))
    publish_folds(project.write("train/dog/strip.png", saved(picture(9, (4000, 2)))))
    assert [path.rpartition("/")[2] for path in opened] == ["strip.png"]


@pytest.mark.slow
def test_a_folders_weights_are_in_the_key_and_an_untrained_pooler_is_not_used(
    project, transformers
):
    def save_classifier():
        sizes = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8}
        network = transformers.ViTForImageClassification(transformers.ViTConfig(**sizes))
        network.save_pretrained(project.folder / "tuned")
        return network.eval()

    prepare = transformers.ViTImageProcessorPil()
    prepare.save_pretrained(project.folder / "tuned")
    class_folders(project, 4).set(embeddings={"model": "tuned"}, folds={"count": 2})
    for _ in range(2):
        hidden = save_classifier().vit(**prepare(picture(0), return_tensors="pt")).last_hidden_state
        project.run_until("duplicate_removal")
        found = project.runner.result(Embeddings).matrix()[0]
        assert np.allclose(found, hidden[0, 0].detach().numpy(), atol=0.01)

    own_code = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    project.write("tuned/config.json", json.dumps(own_code)).write(
        "tuned/own.py", "raise SystemExit"
    )
    with pytest.raises(SettingsError, match=r"^[^\n]*can't embed images[^\n]*\nNothing was"):
        publish_folds(project)


@pytest.mark.slow
def test_a_name_that_the_hub_doesnt_give_is_one_line(transformers, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(SettingsError, match=r"^[^\n]*'nobody/nothing' is no folder[^\n]*$"):
        model.find_model("nobody/nothing")


def test_an_image_that_loses_its_vector_stops_the_run(project, monkeypatch):
    def embed_batch(batch, model) -> pretrained.BatchVectors:
        lists = as_lists(np.ones((3, 2), np.float32), np.arange(4) > 0)
        return pretrained.BatchVectors(table=VectorTable({"vector": lists}), width=2)

    monkeypatch.setattr(embedding, "find_model", lambda name: model.PretrainedModel(name, "", ()))
    monkeypatch.setattr(embedding, "embed_batch", embed_batch)
    with pytest.raises(DataError, match=r"without a vector: 'train/cat/0\.png'\."):
        class_folders(project, 4).set(embeddings={"model": "a/b"}).run_until("duplicate_removal")


def test_neither_an_upgrade_nor_saving_the_same_files_embeds_them_again(project, monkeypatch):
    embedded = []
    network = SimpleNamespace(
        width=2,
        resizing=None,
        pictures_per_pass=4,
        prepare=lambda picture: embedded.append(picture) or np.array(picture.size),
        vectors=lambda sizes: np.array(sizes, np.float32),
    )
    stand_in = SimpleNamespace(network_of=lambda model, kind: network, ImageNetwork=None)
    monkeypatch.setitem(sys.modules, "tasks.embeddings.network", stand_in)
    monkeypatch.setattr(embedding, "find_model", lambda name: model.PretrainedModel(name, "", ()))
    publish_folds(class_folders(project, 6).set(embeddings={"model": "a/b"}))
    monkeypatch.setattr(keys, "_code_digest", lambda: "a later release")
    monkeypatch.setattr(keys, "package_versions", lambda: {"prefect": "99"})
    publish_folds(class_folders(project, 6))
    assert len(embedded) == 6
    publish_folds(project.set(embeddings={"model": "a/other"}))
    assert len(embedded) == 12


@pytest.mark.slow
def test_a_model_without_a_class_token_gives_the_mean_of_its_tokens(transformers, tmp_path):
    from tasks.embeddings.network import ImageNetwork

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.IJepaConfig(**sizes, intermediate_size=8, image_size=16, patch_size=8)
    (model := transformers.IJepaModel(config).eval()).save_pretrained(tmp_path)
    processor = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    network = ImageNetwork(str(tmp_path))
    gradient = Image.linear_gradient("L").convert("RGB")
    expected = model(**network.processor(gradient, return_tensors="pt")).last_hidden_state.mean(1)
    assert np.allclose(network.vectors([network.prepare(gradient)]), expected.detach(), atol=1e-5)


@pytest.mark.slow
def test_a_processor_that_needs_torchvision_says_so(transformers, tmp_path):
    from tasks.embeddings.network import ImageNetwork, network_of

    if importlib.util.find_spec("torchvision"):
        pytest.skip("torchvision is installed")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.DINOv3ViTModel(transformers.DINOv3ViTConfig(**sizes)).save_pretrained(tmp_path)
    processor = {"image_processor_type": "DINOv3ViTImageProcessorFast"}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    with pytest.raises(SettingsError, match="pip install torchvision"):
        network_of(find_model(str(tmp_path)), ImageNetwork)
