"""Does the trial tell the truth, and what does it cost?"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.semi_supervised import SelfTrainingClassifier
from xgboost import Booster, XGBClassifier

from benchmarks.labels import truth_of
from benchmarks.measuring import python, real_sets, run_pipeline, settings_of, show, timed
from benchmarks.sizes import few, few_rows
from benchmarks.skipping import skip_if_absent
from tasks.engine.runner import WORKERS, title_of
from tasks.methods import boosting
from tasks.scorers.trained.features import Features
from tasks.scorers.trained.fitting import retrain_with_labels, retrain_with_soft_labels, train_model

MODELS = len(few(range(4)))
SMALL = 600
TIMED_MODELS = few(range(8))
REPEATS = 3


def auc(truth, scores):
    """Of two classes the positive one's; of more, the mean of each against the rest."""
    classes = [1] if scores.shape[1] == 1 else range(scores.shape[1])
    return np.mean(
        [
            roc_auc_score(truth == c, s)
            for c, s in zip(classes, scores.T, strict=True)
            if (truth == c).any()
        ]
    )


def train(folder, rows, scratch):
    rows.to_parquet(scratch / "rows.parquet")
    settings = settings_of(
        folder / "pipeline.toml",
        data={"labelled": str(scratch / "rows.parquet")},
        scores=None,
        training={"features": ["x_*"], "models": MODELS},
    )
    return run_pipeline(settings, scratch / "out")


def one_table(folder, rows, scratch):
    run, runner = train(folder, rows, scratch)
    classes = pd.Index(run.summary["labels"]["classes"])
    new = pd.read_parquet(folder / "unlabelled.parquet")
    truth = classes.get_indexer(truth_of(folder)[new.id.astype(str)])
    names = runner.result(Features).names
    x, new_x, y = (
        rows[names].to_numpy(),
        new[names].to_numpy(),
        classes.get_indexer(rows.target.astype(str)),
    )
    fold = pd.read_parquet(run.path / "folds.parquet").fold.to_numpy()
    folds = few(range(fold.max() + 1))

    def predicted(model, k):
        (file,) = (file for name, file in model.saved.items() if name.endswith(f"-fold{k}.ubj"))
        return boosting.predict(Booster(model_file=bytearray(file.read_bytes())), new_x)

    def made_by(step):
        return [record.result for record in runner.produced if record.title == title_of(step)]

    def real(models):
        return np.mean(
            [auc(truth, np.mean([predicted(m, k) for m in models], axis=0)) for k in folds]
        )

    # The usual practice: labels from all folds' models, in every fold.
    shared = classes.get_indexer(pd.read_parquet(run.path / "pseudo_labels.parquet").label)
    recipes = [boosting.recipe(index, 0, len(classes)) for index in range(MODELS)]

    def usual(k):
        data = (
            np.vstack([x[fold != k], new_x[shared >= 0]]),
            np.append(y[fold != k], shared[shared >= 0]),
        )
        models = [boosting.fit(recipe, ["q"] * len(names), *data) for recipe in recipes]
        return [
            auc(known, np.mean([boosting.predict(m, at) for m in models], axis=0))
            for known, at in ((y[fold == k], x[fold == k]), (truth, new_x))
        ]

    def self_trained(k):
        both = np.vstack([x[fold != k], new_x]), np.append(y[fold != k], np.full(len(new_x), -1))
        learners = [XGBClassifier(n_estimators=boosting.ROUNDS, **recipe) for recipe in recipes]
        p = np.mean(
            [SelfTrainingClassifier(m).fit(*both).predict_proba(new_x) for m in learners], axis=0
        )
        plain = np.mean(
            [m.fit(x[fold != k], y[fold != k]).predict_proba(new_x) for m in learners], axis=0
        )
        first = int(len(classes) == 2)
        return auc(truth, p[:, first:]) - auc(truth, plain[:, first:])

    with ThreadPoolExecutor(WORKERS) as pool:
        seen, really = np.mean(list(pool.map(usual, folds)), axis=0)
        peer = np.mean(list(pool.map(self_trained, folds)))
    plain = made_by(train_model)
    soft = made_by(retrain_with_soft_labels)
    trial, without = run.summary["trial"], real(plain)
    gain = real(made_by(retrain_with_labels) or plain) - without
    soft_gain = real(soft) - real(plain[: len(soft)])
    return {
        "trial's gain": trial["gain"],
        "real gain": gain,
        "trial less real": trial["gain"] - gain,
        "usual practice less real": (seen - trial["without"]) - (really - without),
        "soft: trial's gain": trial["soft"]["gain"],
        "soft: real gain": soft_gain,
        "SelfTrainingClassifier: real gain": peer,
    }


def accuracy(scratch):
    results, shuffled = [], []
    for folder in real_sets("scored/*-1"):
        rows = pd.read_parquet(folder / "labelled.parquet")
        small = rows.sample(SMALL, random_state=0)
        for size, table in few({f"{SMALL} rows": small, "whole": rows}.items()):
            results.append({"labelled": size, **one_table(folder, table, scratch)})
        for seed in few(range(2)):
            noise = small.assign(target=np.random.default_rng(seed).permutation(small.target))
            shuffled.append(train(folder, noise, scratch)[0].summary["trial"])
    by_size = pd.DataFrame(results).groupby("labelled", sort=False)
    table = pd.concat({"mean": by_size.mean().T, "largest": by_size.max().T}, axis=1).map(
        "{:+.4f}".format
    )
    table.columns = [f"{size}, {kind}" for kind, size in table.columns]
    show(
        f"Gain in AUC on {by_size.size().max()} tables, with {MODELS} models",
        table.reset_index(names="measure"),
    )
    trials = pd.DataFrame(shuffled)
    print(
        f"\nShuffled labels: AUC {trials.without.mean():.3f} without and "
        f"{trials['with'].mean():.3f} with; "
        f"'helped' in {(trials.verdict == 'helped').sum()} of {len(trials)} runs."
    )


def overhead(scratch):
    known = few_rows(60_000) * 3 // 4
    x, y = make_classification(few_rows(60_000), 30, n_informative=12, flip_y=0.05, random_state=0)
    x = x.astype(np.float32)
    table = pd.DataFrame(x).add_prefix("x_").assign(id=range(len(y)), target=y)
    table[:known].to_parquet(scratch / "train.parquet")
    table[known:].drop(columns="target").to_parquet(scratch / "test.parquet")
    config = scratch / "large.toml"
    config.write_text(
        '[data]\nlabelled = "train.parquet"\nunlabelled = "test.parquet"\nid = "id"\nlabel = '
        '"target"\n[training]\n'
        f"models = {len(TIMED_MODELS)}\n"
    )
    env = {"PREFECT_HOME": str(scratch / "prefect")}
    run = ["-m", "flows", "run", config, "--force"]
    flags = dict(few({"untracked": ["--no-tracking"], "tracked": []}.items()))
    for kind in flags:  # Creates Prefect's database, and the labels for the bare fits.
        python(*run, *flags[kind], env=env)

    fold = pd.read_parquet(scratch / "output/latest/folds.parquet").fold.to_numpy()
    labels = pd.read_parquet(scratch / "output/latest/pseudo_labels_by_fold.parquet")
    own_x, own_y, new_x = x[:known], y[:known], x[known:]
    sets = []
    for k, pseudo in few(labels.groupby("fold")):
        base, chosen = (own_x[fold != k], own_y[fold != k]), pseudo.label.notna().to_numpy()
        sets += [
            base,
            (
                np.vstack([base[0], new_x[chosen]]),
                np.append(base[1], pseudo.label[chosen].astype(int)),
            ),
            (np.vstack([base[0], new_x]), np.append(base[1], pseudo.p_1)),
        ]
    jobs = [
        (boosting.recipe(index, 0, 2), ["q"] * 30, *data) for data in sets for index in TIMED_MODELS
    ]

    def bare_fits():
        with ThreadPoolExecutor(WORKERS) as pool:
            return list(pool.map(lambda job: boosting.fit(*job), jobs))

    rounds = [
        {kind: python(*run, *flags[kind], env=env)[0] for kind in flags}
        | {"bare": timed(bare_fits)[0]}
        for _ in few(range(REPEATS))
    ]
    seconds = pd.DataFrame(rounds).median()
    show(
        f"A whole run beside its {len(jobs)} bare fits, on as many threads; median of {REPEATS}",
        (
            {
                "run": kind,
                "seconds": f"{seconds[kind]:.1f}",
                "bare fits": f"{seconds.bare:.1f}",
                "ratio": f"{seconds[kind] / seconds.bare:.2f}",
            }
            for kind in flags
        ),
    )


def main():
    with tempfile.TemporaryDirectory() as name:
        with skip_if_absent():
            accuracy(Path(name))
        overhead(Path(name))
