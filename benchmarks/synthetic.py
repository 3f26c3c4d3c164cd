"""Made-up inputs of any size."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

SETTINGS = """
[data]
labelled = "labelled.parquet"
unlabelled = "unlabelled.parquet"
id = "id"
label = "target"
groups = ["group"]
[scores]
labelled = {{ column = "{0}" }}
unlabelled = {{ column = "{0}" }}
"""


def scored_tables(folder, rows, models=14, classes=2, pairs=0):
    """A quarter of the rows are unlabelled, ids are text in no order, and a group has ten rows."""
    folder.mkdir()
    rng, labelled = np.random.default_rng(0), rows * 3 // 4
    truth = (rng.random(rows) < 0.1) * 1 if classes == 2 else rng.integers(0, classes, rows)
    ids = "row_" + pd.Series(rng.permutation(rows)).astype(str).str.zfill(9)
    columns = {"id": ids, "group": rng.integers(0, rows // 10, rows), "target": truth}
    if classes == 2:
        signal = 2.5 * truth + rng.normal(size=rows) - 3
        columns |= {
            f"p_m{m}": expit(signal + rng.normal(size=rows) / 2).astype(np.float32)
            for m in range(models)
        }
    for model in range(models * (classes > 2)):
        p = softmax(4 * np.eye(classes)[truth] + rng.normal(size=(rows, classes)), axis=1)
        columns |= {f"p_m{model}_{name}": p[:, name].astype(np.float32) for name in range(classes)}
    table = pd.DataFrame(columns)
    table[:labelled].to_parquet(folder / "labelled.parquet", index=False)
    table[labelled:].drop(columns="target").to_parquet(folder / "unlabelled.parquet", index=False)
    settings = SETTINGS.format("p_{model}" if classes == 2 else "p_{model}_{class}")
    if pairs:
        alike = table.sort_values("group").id[: 2 * pairs].to_numpy().reshape(-1, 2)
        pd.DataFrame(alike, columns=["keep", "drop"]).to_csv(folder / "pairs.csv", index=False)
        settings += '[duplicates]\npairs = "pairs.csv"\n'
    (folder / "pipeline.toml").write_text(settings)
    return folder / "pipeline.toml"


def videos(folder, count, frames=1000):
    folder.mkdir()
    rng = np.random.default_rng(0)
    objects = np.repeat(rng.poisson(0.3, count * frames // 20), 20)
    table = {"video": np.repeat(range(count), frames), "frame": np.tile(range(frames), count)}
    pd.DataFrame(table).assign(n=objects).to_parquet(folder / "frames.parquet")
    (folder / "pipeline.toml").write_text(
        '[data]\nlabelled = "frames.parquet"\n[sequences]\nkeys = ["video"]\nframe = "frame"\n'
        'objects = "n"\n'
    )
    return folder / "pipeline.toml"
