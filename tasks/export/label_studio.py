"""The review sheet as Label Studio's tasks, with a labelling configuration."""

import html
import json
from pathlib import Path
from xml.etree import ElementTree

from tasks.export.target import FinishedRun
from tasks.problems import SettingsError, counted
from tasks.review.answer_files import CHOICE, TASK_ID
from tasks.review.matching import UNSURE
from tasks.review.sheet import ReviewTable


def export_label_studio(run: FinishedRun, folder: Path, target: Path, copy: bool) -> str:
    if (sheet := run.read(ReviewTable)) is None or not run.summary.labels:
        raise SettingsError("The latest run has no review sheet. Add [review], and run again.")
    own = [name for name in sheet.column_names if name not in ReviewTable.declared()]
    tasks = [
        {
            "data": {
                TASK_ID: row["id"],
                "why": row["why"],
                "fields": {n: "" if row[n] is None else str(row[n]) for n in ("id", *own)},
            }
        }
        for row in sheet.to_pylist()
    ]
    (folder / "tasks.json").write_text(json.dumps(tasks, indent=1), encoding="utf-8")
    (folder / "config.xml").write_bytes(_configuration([*run.summary.labels.classes, UNSURE]))
    return (
        f"Wrote {counted(len(tasks), 'task')} to {target}. In Label Studio, make config.xml a "
        "project's labelling setup and import tasks.json. Answer in order, export as JSON, and "
        "name that file in review.answers."
    )


def _configuration(answers: list[str]) -> bytes:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Table", name="row", value="$fields")
    choices = ElementTree.SubElement(view, "Choices", name=CHOICE, toName="row", choice="single")
    for answer in answers:
        choice = ElementTree.SubElement(choices, "Choice", value=answer.replace("$", "＄"))
        if "$" in answer:  # It would start a variable. `alias` is exported, and `html` is shown.
            choice.set("alias", answer)
            choice.set("html", html.escape(answer).replace("$", "&#36;"))
    ElementTree.indent(view)
    return ElementTree.tostring(view, "utf-8")
