"""Every feature through every interface, at its usual size and at ten times that."""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import flows
from benchmarks.measuring import cost_of, show, timed
from benchmarks.sizes import few, few_rows
from benchmarks.speed import in_memory, page, projects

TIMES = few((1, 10))
# Each project, and its usual number of rows.
RUNS = {
    "folds by group": (projects.groups, 50_000),
    "folds in time": (projects.in_time, 50_000),
    "folds of video": (projects.video, 50_000),
    "folds in space": (projects.space, 20_000),
    "copies among images": (projects.images, 1000),
    "scores: 5 models, 5 classes": (projects.scores, 20_000),
    "scores: 2 models, 100 classes": (projects.many_classes, 10_000),
    "votes: 4 with confidences, 10 classes": (projects.votes, 20_000),
    "votes: a crowd's file": (projects.crowd, 10_000),
    "training: 20 columns, 5 classes": (projects.trained_on_columns, 5000),
    "training: texts, 20 classes": (projects.trained_on_texts, 5000),
    "training: 384 dimensions, 20 classes": (projects.trained_on_vectors, 5000),
    "several labels: scores, 30 classes": (projects.several_from_scores, 10_000),
    "several labels: votes, 30 classes": (projects.several_from_votes, 10_000),
    "several labels: texts, 20 classes": (projects.several_from_texts, 5000),
    "several labels: columns, 5 classes": (projects.several_from_columns, 5000),
    "boxes: 3 detectors, 10 classes": (projects.boxes, 2000),
}
JOBS = {
    "every row: votes": (projects.every_row_from_votes, 5000),
    "every row: texts": (projects.every_row_from_texts, 3000),
}
# The other commands that are timed on a project, after its run.
COMMANDS = {
    projects.groups: ["audit CONFIG --column old_fold"],
    projects.scores: ["check CONFIG", "init COPY", "run CONFIG --out NEW", "prune CONFIG"],
    projects.votes: ["export CONFIG --format label-studio --to NEW"],
    projects.images: ["check CONFIG", "init COPY", "export CONFIG --format folders --to NEW"],
    projects.boxes: [f"export CONFIG --format {name} --to NEW" for name in ("coco", "yolo")],
}
REVIEWED = (projects.scores, projects.votes, projects.trained_on_texts)
CALLS = {
    "pseudo_label: 5 models, 5 classes": (in_memory.pseudo_label, 20_000),
    "pseudo_label: 2 models, 100 classes": (in_memory.pseudo_label_many_classes, 10_000),
    "pseudo_label: several labels": (in_memory.pseudo_label_several, 10_000),
    "label_from_votes": (in_memory.label_from_votes, 20_000),
    "BalancedKFold: groups": (in_memory.split_groups, 50_000),
    "BalancedKFold: video": (in_memory.split_video, 50_000),
    "BalancedKFold: space": (in_memory.split_space, 20_000),
    "fit_cutoff": (in_memory.fit_cutoff, 100_000),
    "compare_scores": (in_memory.compare_scores, 100_000),
}


def command(line, config):
    """The cost of a command. COPY stands for a copy of the data, and NEW for a new folder."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = {"CONFIG": config, "COPY": Path(scratch, "copy"), "NEW": Path(scratch, "new")}
        if "COPY" in line:
            not_data = shutil.ignore_patterns("output", "*.toml", "truth.*")
            shutil.copytree(config.parent, paths["COPY"], ignore=not_data)
        arguments = [paths.get(word, word) for word in line.split()]
        environment = {"PREFECT_HOME": str(Path(scratch, "prefect"))}
        return cost_of([sys.executable, "-m", "flows", *arguments], environment)


def times_of_run(project, config):
    cost = command("run CONFIG --no-tracking --out NEW", config)
    run = partial(flows.run, config)
    seconds, finished = timed(run)
    times = {
        "command": cost["seconds"],
        "its CPU": cost["cpu"],
        "its GB": cost["gigabytes"],
        "flows.run": seconds,
        "unchanged": timed(run)[0],
    }
    others = {}
    if project is projects.groups:
        others["flows.splits"] = timed(lambda: flows.splits(finished.path))[0]
    for line in COMMANDS.get(project, []):
        name = " ".join(word for word in line.split() if word.islower() and "--" not in word)
        others[name.replace(" old_fold", "")] = command(line, config)["seconds"]
    if project in REVIEWED:
        others |= {f"review page: {name}": wait for name, wait in page.waits(config).items()}
    return times, others


def times_of_job(config):
    truth = pd.read_parquet(config.parent / "truth.parquet").set_index("id").label
    moments = [time.perf_counter()]

    def ask(sheet):
        moments.append(time.perf_counter())
        return list(truth[sheet.id])

    seconds = timed(lambda: flows.finish(config, ask))[0]
    return {"flows.finish": seconds, "longest round": np.diff(moments).max()}


def at_each_size(project, rows, measure):
    results = []
    for times in TIMES:
        with tempfile.TemporaryDirectory() as scratch:
            config = projects.written(project, Path(scratch, "data"), few_rows(rows * times))
            results.append(measure(config))
    return results


def side_by_side(by_size):
    """Each figure at the usual size and at ten times that, as one cell."""
    return {name: " / ".join(f"{figures[name]:.2f}" for figures in by_size) for name in by_size[0]}


def show_runs():
    runs, others = [], []
    for name, (project, rows) in few(RUNS.items()):
        measured = at_each_size(project, rows, partial(times_of_run, project))
        of_runs, of_others = zip(*measured, strict=True)
        size = {"project": name, "rows": f"{rows:,}"}
        runs.append(size | side_by_side(of_runs))
        for work, cell in side_by_side(of_others).items():
            others.append({"work": work, **size, "seconds": cell})
    show("Runs", runs)
    show("Other commands, and the review page", others)


def show_jobs():
    lines = [
        {"project": name, "rows": f"{rows:,}"} | side_by_side(at_each_size(job, rows, times_of_job))
        for name, (job, rows) in few(JOBS.items())
    ]
    show("Labelling every row", lines)


def times_of_call(case, rows):
    calls = dict(zip(("labelfold", "peer"), case(np.random.default_rng(27), rows), strict=True))
    return {name: timed(call, 2)[0] for name, call in calls.items() if call}


def show_calls():
    lines = []
    for name, (case, rows) in few(CALLS.items()):
        measured = [times_of_call(case, few_rows(rows * times)) for times in TIMES]
        lines.append({"function": name, "rows": f"{rows:,}"} | side_by_side(measured))
    show("In memory", lines)


def main():
    # A notebook pays for the imports once, so they are left out of the times of `flows.run`.
    at_each_size(projects.scores, 200, flows.run)
    show_runs()
    show_jobs()
    show_calls()
