"""The same job as a notebook would do it: python benchmarks/plain_script.py FOLDER."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_curve
from sklearn.model_selection import StratifiedGroupKFold

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    train, test = (
        pd.read_parquet(folder / f"{name}.parquet") for name in ("labelled", "unlabelled")
    )
    models, votes = train.filter(like="p_").columns, 0
    for model in models:
        print(
            stats.ks_2samp(train[model], test[model]),
            stats.ttest_ind(train[model], test[model], equal_var=False),
        )
        fpr, tpr, thresholds = roc_curve(train.target, train[model])
        votes += test[model] >= thresholds[np.argmax(tpr - fpr)]
    test[["id"]].assign(label=votes.map({0: 0, len(models): 1})).to_parquet(
        folder / "labels.parquet"
    )
    fold = np.zeros(len(train), int)
    for index, (_, rows) in enumerate(
        StratifiedGroupKFold(5).split(train, train.target, train.group)
    ):
        fold[rows] = index
    train[["id"]].assign(fold=fold).to_parquet(folder / "folds.parquet")
