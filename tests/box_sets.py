"""Made-up boxes, written in each format by code that shares nothing with the readers."""

import json

import numpy as np
import pandas as pd

from tests.pictures import picture, saved

CLASSES = {3: "cat", 7: "dog", 8: "owl"}
PLACE = ["x", "y", "width", "height"]
WIDTH, HEIGHT = 96, 80


def random_boxes(seed, stems, most=4):
    """Whole pixels, so that every format can hold them. Some images have none."""
    rng, rows = np.random.default_rng(seed), []
    for stem in stems:
        for _ in range(rng.integers(most)):
            x, y = rng.integers(0, 60, 2).tolist()
            size = int(rng.integers(2, WIDTH - x + 1)), int(rng.integers(2, HEIGHT - y + 1))
            rows.append((stem, CLASSES[rng.choice([*CLASSES])], x, y, *size))
    return pd.DataFrame(rows, columns=["stem", "label", *PLACE])


def category(label):
    return next(number for number, name in CLASSES.items() if name == label)


def coco(stems, boxes, first=0, **keys):
    ids = {stem: first + place for place, stem in enumerate(stems)}
    images = [
        {"id": ids[stem], "file_name": f"{stem}.png", "width": WIDTH, "height": HEIGHT}
        | {key: values[place] for key, values in keys.items()}
        for place, stem in enumerate(stems)
    ]
    annotations = [
        {"id": n, "image_id": ids[b.stem], "category_id": category(b.label), "bbox": [*b[2:6]]}
        for n, b in enumerate([] if boxes is None else boxes.itertuples(index=False))
    ]
    categories = [{"id": number, "name": name} for number, name in CLASSES.items()]
    return {"images": images, "annotations": annotations, "categories": categories}


def yolo_line(box):
    centre = (box.x + box.width / 2) / WIDTH, (box.y + box.height / 2) / HEIGHT
    numbers = *centre, box.width / WIDTH, box.height / HEIGHT
    return " ".join(map(str, [[*CLASSES.values()].index(box.label), *numbers]))


def write_set(project, kind, stems, boxes, images=True):
    """Returns the `[data]` settings."""
    for place, stem in enumerate(stems):
        own = list(boxes[boxes.stem == stem].itertuples())
        folder = ("train/" if place % 4 else "valid/") * (kind == "yolo")
        if images:
            project.write(f"{folder}images/{stem}.png", saved(picture(place)))
        if kind == "yolo":
            project.write(f"{folder}labels/{stem}.txt", "\n".join(map(yolo_line, own)))
        if kind == "voc":
            objects = "".join(
                f"<object><name>{b.label}</name><bndbox><xmin>{b.x + 1}</xmin>"
                f"<ymin>{b.y + 1}</ymin><xmax>{b.x + b.width}</xmax>"
                f"<ymax>{b.y + b.height}</ymax></bndbox></object>"
                for b in own
            )
            size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
            project.write(f"Annotations/{stem}.xml", f"<annotation>{size}{objects}</annotation>")
    if kind == "voc":
        return {"labelled": "Annotations/"}
    if kind == "yolo":
        about = f"train: train/images\nval: valid/images\nnames: {[*CLASSES.values()]}\n"
        project.write("data.yaml", about + "download: print('fetching')\n")
        return {"labelled": "data.yaml"}
    if kind == "coco":
        project.write("train.json", json.dumps(coco(stems, boxes)))
        return {"labelled": "train.json"}
    data = {"labelled": "train.csv", "id": "image_id"}
    data |= {"images": "images/{image_id}.png"} if images else {}
    if kind == "lists":
        cells = [
            boxes[boxes.stem == s].drop(columns="stem").to_json(orient="records") for s in stems
        ]
        project.write("train.csv", {"image_id": stems, "boxes": cells})
        return data | {"boxes": "boxes"}
    rows = pd.DataFrame({"stem": stems}).merge(boxes, how="left")
    project.write("train.csv", rows.rename(columns={"stem": "image_id"}))
    return data | {"boxes": PLACE, "label": "label"}


def results(boxes, image_id, category_id=category):
    return [
        {"image_id": image_id(b.stem), "category_id": category_id(b.label)}
        | {"bbox": [*b[2:6]], "score": b.score}
        for b in boxes.itertuples(index=False)
    ]
