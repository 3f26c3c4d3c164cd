"""A made-up project for each feature. Each function writes its files, and returns its settings."""

import json

import numpy as np
import pandas as pd
import tomlkit
from PIL import Image

from benchmarks.speed import made_up

PRECISION = {"labels": {"precision": 0.9}}
SCORE_COLUMNS = {side: {"column": "p_{model}_{class}"} for side in ("labelled", "unlabelled")}
GOLD = 1000


def write_table(folder, truth, columns, labelled=None, **data):
    """rows.csv, in which only the first `labelled` rows have their label, and truth.parquet."""
    ids = [f"row-{number:08}" for number in range(len(truth))]
    names = made_up.joined_names(truth) if truth.ndim == 2 else made_up.names_of(1000)[truth]
    label = pd.Series(names)
    table = pd.DataFrame(columns).assign(id=ids, label=label[:labelled])
    table.to_csv(folder / "rows.csv", index=False)
    pd.DataFrame({"id": ids, "label": label}).to_parquet(folder / "truth.parquet")
    if truth.ndim == 2:
        data["multilabel"] = True
    return {"data": {"labelled": "rows.csv", "id": "id", "label": "label", **data}}


def groups(folder, rng, rows):
    patient = rng.zipf(1.5, rows) % 7 + rng.integers(rows // 5, size=rows)
    columns = {"patient": patient, "age": rng.integers(18, 90, rows), "old_fold": patient % 5}
    settings = write_table(folder, made_up.classes_of(rng, rows, 5), columns, groups=["patient"])
    return settings | {"folds": {"stratify": ["age"]}}


def in_time(folder, rng, rows):
    when = pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(10**8, size=rows), "s")
    settings = write_table(folder, made_up.classes_of(rng, rows, 5), {"when": when}, time="when")
    return settings | {"folds": {"method": "time"}}


def video(folder, rng, rows):
    row = np.arange(rows)
    objects = rng.poisson(0.4, rows)[row // 40]
    table = pd.DataFrame({"video": row // 2500, "frame": row % 2500, "objects": objects})
    table.to_csv(folder / "rows.csv", index=False)
    sequences = {"keys": ["video"], "frame": "frame", "objects": "objects"}
    return {"data": {"labelled": "rows.csv"}, "sequences": sequences}


def space(folder, rng, rows):
    site = rng.integers(300, size=rows)
    lon = rng.uniform(-5, 20, 300)[site] + rng.normal(0, 0.2, rows)
    lat = rng.uniform(40, 55, 300)[site] + rng.normal(0, 0.2, rows)
    truth = made_up.classes_of(rng, rows, 5)
    coordinates = {"lon": "lon", "lat": "lat"}
    settings = write_table(folder, truth, {"lon": lon, "lat": lat}, coordinates=coordinates)
    return settings | {"folds": {"embargo": 5}}


def scores(folder, rng, rows, classes=5, models=5):
    truth = made_up.classes_of(rng, rows, classes)
    columns = made_up.score_columns(rng, truth, classes, models)
    return write_table(folder, truth, columns, rows // 4) | {"scores": SCORE_COLUMNS} | PRECISION


def many_classes(folder, rng, rows):
    return scores(folder, rng, rows, classes=100, models=2)


def votes(folder, rng, rows, gold=GOLD):
    truth = made_up.classes_of(rng, rows, 10)
    answers, confidences = made_up.votes(rng, truth, 10, voters=4)
    columns = answers.add_prefix("vote_").join(confidences.add_prefix("confidence_"))
    voting = {"columns": "vote_{voter}", "confidence": "confidence_{voter}"}
    settings = write_table(folder, truth, columns, min(gold, rows // 2))
    return settings | {"votes": voting, "review": {}} | PRECISION


def crowd(folder, rng, rows):
    """Five answers a row, from one worker for each 50 rows."""
    truth = made_up.classes_of(rng, rows, 4)
    settings = write_table(folder, truth, {}, rows // 10)
    row = np.repeat(np.arange(rows), 5)
    workers = rows // 50
    worker = (np.repeat(rng.integers(workers, size=rows), 5) + np.arange(len(row)) % 5) % workers
    is_right = rng.random(len(row)) < rng.uniform(0.4, 0.95, workers)[worker]
    answer = made_up.names_of(4)[np.where(is_right, truth[row], rng.integers(4, size=len(row)))]
    ids = [f"row-{number:08}" for number in row]
    table = pd.DataFrame({"id": ids, "voter": worker, "answer": answer})
    table.to_csv(folder / "votes.csv", index=False)
    return settings | {"votes": {"files": "votes.csv"}} | PRECISION


def trained_on_columns(folder, rng, rows, truth_of=made_up.classes_of):
    truth = truth_of(rng, rows, 5)
    columns = pd.DataFrame(made_up.features(rng, truth, 5, width=20).round(4)).add_prefix("x")
    return write_table(folder, truth, columns, rows // 4) | {"training": {}} | PRECISION


def trained_on_texts(folder, rng, rows, truth_of=made_up.classes_of, share_labelled=0.25):
    truth = truth_of(rng, rows, 20)
    columns = {"text": made_up.texts(rng, truth, 20)}
    settings = write_table(folder, truth, columns, int(share_labelled * rows), text="text")
    return settings | {"training": {}} | PRECISION


def trained_on_vectors(folder, rng, rows):
    truth = made_up.classes_of(rng, rows, 20)
    settings = write_table(folder, truth, {}, rows // 4)
    vectors = made_up.features(rng, truth, 20, width=384).astype(np.float32)
    ids = pd.read_parquet(folder / "truth.parquet").id
    pd.DataFrame({"id": ids, "vector": list(vectors)}).to_parquet(folder / "vectors.parquet")
    return settings | {"embeddings": {"files": "vectors.parquet"}, "training": {}} | PRECISION


def several_from_scores(folder, rng, rows):
    truth = made_up.label_matrix(rng, rows, 30)
    columns = made_up.score_columns(rng, truth, 30, models=2)
    return write_table(folder, truth, columns, rows // 4) | {"scores": SCORE_COLUMNS} | PRECISION


def several_from_votes(folder, rng, rows):
    truth = made_up.label_matrix(rng, rows, 30)
    columns = {
        f"vote_m{voter}": made_up.joined_names(p > 0.5)
        for voter, p in enumerate(made_up.scores(rng, truth, 30, models=4))
    }
    settings = write_table(folder, truth, columns, min(GOLD, rows // 2))
    return settings | {"votes": {"columns": "vote_{voter}"}} | PRECISION


def several_from_texts(folder, rng, rows):
    return trained_on_texts(folder, rng, rows, made_up.label_matrix)


def several_from_columns(folder, rng, rows):
    return trained_on_columns(folder, rng, rows, made_up.label_matrix)


def every_row_from_votes(folder, rng, rows):
    return _every_row(votes(folder, rng, rows, gold=0), classes=10)


def every_row_from_texts(folder, rng, rows):
    return _every_row(trained_on_texts(folder, rng, rows, share_labelled=0), classes=20)


def _every_row(settings, classes):
    settings["data"]["classes"] = list(made_up.names_of(classes))
    return settings | {"labels": {"max_error": 0.05}}


def images(folder, rng, rows):
    """Every tenth is a cropped copy of the one before it."""
    for number in range(rows):
        if number % 10 != 9:
            cells = rng.integers(256, size=(15, 20, 3), dtype=np.uint8)
            whole = Image.fromarray(cells).resize((400, 300), Image.Resampling.BICUBIC)
        path = folder / f"train/class_{number // 10 % 5}/{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        (whole.crop((12, 9, 388, 291)) if number % 10 == 9 else whole).save(path)
    return {"data": {"labelled": "train"}}


def boxes(folder, rng, rows):
    """Five objects an image. Each of three detectors finds most, and as many that aren't there."""
    categories = [{"id": number, "name": name} for number, name in enumerate(made_up.names_of(10))]
    for side, numbers in {"old": range(rows // 2), "new": range(rows // 2, rows)}.items():
        listed = [{"id": n, "file_name": f"{n}.jpg", "width": 800, "height": 600} for n in numbers]
        objects = _random_boxes(rng, np.repeat(numbers, 5))
        known = objects.assign(id=objects.index).to_dict("records") if side == "old" else []
        coco = {"images": listed, "categories": categories, "annotations": known}
        (folder / f"{side}.json").write_text(json.dumps(coco))
        for model in "abc":
            found = objects.sample(frac=0.9, random_state=rng)
            moved = np.stack(found.bbox) + rng.normal(0, 2, (len(found), 4))
            found = found.assign(bbox=moved.round(1).tolist(), score=rng.beta(5, 2, len(found)))
            false = _random_boxes(rng, found.image_id).assign(score=rng.beta(1, 5, len(found)))
            pd.concat([found, false]).to_json(folder / f"{side}-{model}.json", orient="records")
    detections = {"labelled": "old-{model}.json", "unlabelled": "new-{model}.json"}
    data = {"labelled": "old.json", "unlabelled": "new.json"}
    return {"data": data, "detections": detections} | PRECISION


def _random_boxes(rng, image):
    box = rng.uniform([10, 10, 40, 40], [600, 400, 180, 180], (len(image), 4)).round(1)
    category = rng.integers(10, size=len(image))
    return pd.DataFrame({"image_id": list(image), "category_id": category, "bbox": box.tolist()})


def written(project, folder, rows):
    """Write the project into a new folder, and return its settings file."""
    folder.mkdir()
    config = folder / "pipeline.toml"
    config.write_text(tomlkit.dumps(project(folder, np.random.default_rng(27), rows)))
    return config
