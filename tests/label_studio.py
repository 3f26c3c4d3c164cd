"""Annotations on our tasks, saved in each form that Label Studio exports."""

import csv
import json

FORMS = ["full.json", "min.json", "export.csv", "export.tsv"]
WHEN = {"created_at": "2025-03-04T09:00:00Z", "updated_at": "2025-03-04T09:00:00Z"}


def result(choice):
    return [{"from_name": "answer", "type": "choices", "value": {"choices": [choice]}}]


def annotated(tasks, choices, decoy):
    """`choices` has a list for each task. None in it is a skip, which had chosen `decoy`."""
    return [
        {
            "id": number,
            "data": task["data"],
            "annotations": [
                {"id": 10 * number + person, "completed_by": person, **WHEN}
                | {"result": result(choice or decoy), "was_cancelled": choice is None}
                for person, choice in enumerate(chosen, 1)
            ],
            "drafts": [{"result": result(decoy)}],
            "predictions": [{"result": result(decoy)}],
        }
        for number, (task, chosen) in enumerate(zip(tasks, choices, strict=True), 1)
    ]


def save(tasks, path):
    lines = []
    for task in tasks:
        line = task["data"] | {"id": task["id"], "annotation_id": None, "annotator": None}
        lines += [line] * (not task["annotations"]) + [
            line
            | {"annotation_id": one["id"], "annotator": one["completed_by"], **WHEN}
            | {"answer": one["result"][0]["value"]["choices"][0]}
            for one in task["annotations"]
            if not one["was_cancelled"]
        ]
    if path.suffix == ".json":
        path.write_text(json.dumps(tasks if path.stem == "full" else lines))
        return
    with path.open("w", newline="") as file:
        names, separator = sorted(set().union(*lines)), "\t" if path.suffix == ".tsv" else ","
        writer = csv.DictWriter(file, names, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(line | {"fields": json.dumps(line["fields"])} for line in lines)
