from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tasks.engine import tables


class Numbers(tables.Table):
    name = "numbers"
    x = tables.Column(tables.COUNT)


def written(path, values):
    pq.write_table(pa.table({"x": values}), path)
    return Numbers.at(path.as_posix())


def test_a_stored_column_is_read_once_unless_it_is_large(tmp_path, monkeypatch):
    small = written(tmp_path / f"{'a' * 64}.parquet", [1, 2])
    large = written(tmp_path / f"{'b' * 64}.parquet", np.zeros(tables.CACHE_BYTES // 8 + 1, int))
    opened, open_parquet = [], tables.open_parquet
    monkeypatch.setattr(tables, "open_parquet", lambda p: opened.append(p) or open_parquet(p))
    for table in (small, large, small, large):
        assert len(table.x)
    assert opened == [small.path, large.path, large.path]


def test_one_reader_cannot_change_what_the_next_one_gets(tmp_path):
    table = written(tmp_path / f"{'a' * 64}.parquet", [1, 2])
    with suppress(ValueError):
        table.x[0] = 9
    frame = table.to_pandas(["x"])
    with suppress(ValueError):
        frame.loc[1, "x"] = 9
    assert table.x.tolist() == [1, 2]


def test_a_file_with_an_ordinary_name_is_read_afresh(tmp_path):
    for value in (1, 2):
        assert written(tmp_path / "folds.parquet", [value]).x.tolist() == [value]
