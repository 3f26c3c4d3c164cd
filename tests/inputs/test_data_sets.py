"""The folders in which Hugging Face's `datasets` saves and publishes a data set."""

import json

import pyarrow as pa
import pytest

from flows import DataError
from tasks.formats.formats import read_raw_table
from tasks.settings.sections import Dialect
from tests.data_sets import NAMES, class_label, news, save, save_split, with_features
from tests.project import table

CARD = """---
dataset_info:
  features:
  - name: label
    dtype:
      class_label:
        names:
          0: no
          '1': yes
---
# A data set
"""


def opened(path):
    return read_raw_table(str(path), ["text", "label"], Dialect())


def cells(raw_table, column):
    return raw_table.text(column).to_pylist()


def rows(texts, names=NAMES):
    return with_features({"text": list(texts), "label": [0] * len(texts)}, label=class_label(names))


def plain(texts):
    return rows(texts).replace_schema_metadata()


def test_only_the_shards_and_splits_of_the_last_save_are_read(tmp_path):
    save_split(tmp_path / "train", rows("old"))
    save_split(tmp_path / "train", rows("ab"), rows("c"))
    save(tmp_path / "train" / "cache-1.arrow", rows("ab"))
    save_split(tmp_path / "test", rows("d"))
    save_split(tmp_path / "dropped", rows("e"))
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    assert cells(opened(tmp_path / "train"), "text") == [*"abc"]
    whole = opened(tmp_path)
    assert cells(whole, "text") == [*"abcd"] and whole.code_names == {"label": NAMES}
    assert whole.row_ids(None).to_pylist() == ["train-0", "train-1", "train-2", "test-0"]
    (tmp_path / "train" / "data-00001-of-00002.arrow").unlink()
    with pytest.raises(DataError, match="lacks data-00001-of-00002"):
        opened(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        ["data/test-00000-of-00001.parquet", "data/train-00000-of-00001.parquet"],
        ["default/test/0000.parquet", "default/train/0000.parquet"],
        ["test/data-00000-of-00001.arrow", "train/data-00000-of-00001.arrow"],
        ["2023/test.parquet", "2024/train.parquet"],
    ],
)
def test_names_of_files_give_the_split_whatever_lies_beside_them(tmp_path, files):
    for file, text in zip(files, "ab", strict=True):
        save(tmp_path / file, rows(text))
    for name in ("README.md", ".gitattributes", "LICENSE", "LICENSE.txt", "load.py"):
        (tmp_path / name).write_text("text,label\nnot,rows\n")
    whole = opened(tmp_path)
    assert cells(whole, "text") == [*"ab"] and cells(whole, "split") == ["test", "train"]


@pytest.mark.parametrize(
    "name", ["answers.csv", "answers/0.csv", "output/0.csv", "citation.txt", "license.txt"]
)
def test_rows_are_read_whatever_their_file_is_called(project, name):
    project.write("set/questions.csv", "text,label,answer\na,x,1\n").write("set/pipeline.toml", "")
    project.write(f"set/{name}", "text,label,answer\nb,y,2\n")
    assert sorted(cells(opened(project.folder / "set"), "text")) == [*"ab"]


def test_labelfolds_own_files_are_known_by_what_they_hold(project):
    project.write("set/rows.csv", "text,label\na,x\n").write("set/job.toml", "")
    project.write("set/results/store/lock", "").write("set/results/runs/1/folds.csv", "id\n1\n")
    project.write("set/answers/ann.csv", "id,answer,row_key\n0,y,k0\n")
    project.write("set/answers.csv", "id,answer\n0,y\n")
    assert cells(opened(project.folder / "set"), "text") == ["a"]


def test_a_split_of_another_name_keeps_that_name(tmp_path):
    for split in ("test", "train", "unsupervised"):
        save(tmp_path / "plain_text" / f"{split}-00000-of-00001.parquet", rows("a"))
    assert cells(opened(tmp_path), "split") == ["test", "train", "unsupervised"]


def test_a_test_file_may_lack_the_label_column(tmp_path):
    (tmp_path / "train.csv").write_text("text,label\na,x\n")
    (tmp_path / "test.csv").write_text("text\nb\n")
    assert cells(opened(tmp_path), "label") == [None, "x"]
    (tmp_path / "test.csv").write_text("text,other\nb,c\n")
    with pytest.raises(DataError, match="differ in the columns"):
        opened(tmp_path)


def test_the_card_says_which_files_are_which_split(tmp_path):
    for name in ("big", "small", "unlisted"):
        save(tmp_path / "rows" / f"{name}.parquet", rows([name]))
    files = [{"split": "train", "path": "**/b*"}, {"split": "test", "path": ["rows/small.*"]}]
    card = json.dumps({"configs": [{"config_name": "default", "data_files": files}]})
    (tmp_path / "README.md").write_text(f"---\n{card}\n---\n")
    whole = opened(tmp_path)
    assert cells(whole, "text") == ["big", "small"] and cells(whole, "split") == ["train", "test"]


@pytest.mark.parametrize("layout", ["card", "shards", "saved"])
def test_several_configs_are_refused_by_name(tmp_path, layout):
    for config in ("cola", "sst2"):
        if layout == "saved":
            save_split(tmp_path / config / "train", rows("a"))
        else:
            name = "train/0000" if layout == "shards" else "rows"
            save(tmp_path / config / f"{name}.parquet", rows("a"))
    if layout == "card":
        card = "---\nconfigs:\n- config_name: cola\n- config_name: sst2\n---\n"
        (tmp_path / "README.md").write_text(card)
    with pytest.raises(DataError, match=r"several configs.*'cola', 'sst2'"):
        opened(tmp_path)
    assert opened(tmp_path / "cola").rows == 1


INFO = {"features": {"label": class_label(["no", "yes"])}}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("README.md", CARD),
        ("README.md", CARD.replace("\n", "\r\n")),
        ("dataset_info.json", json.dumps(INFO)),
        ("dataset_infos.json", json.dumps({"default": INFO})),
    ],
)
def test_class_names_beside_the_rows_count_unless_the_rows_have_their_own(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    save(tmp_path / "train.parquet", plain("a"))
    assert opened(tmp_path).code_names == {"label": ["no", "yes"]}
    save(tmp_path / "train.parquet", rows("a"))
    assert opened(tmp_path).code_names == {"label": NAMES}


@pytest.mark.parametrize("ending", ["parquet", "arrow"])
def test_parts_that_number_their_classes_differently_are_refused(tmp_path, ending):
    save(tmp_path / f"train.{ending}", rows("a"))
    save(tmp_path / f"test.{ending}", rows("b", NAMES[::-1]))
    with pytest.raises(DataError, match="Give every part the same one"):
        opened(tmp_path)


def test_a_column_called_split_does_not_hide_a_test_file(project):
    for seed, split in enumerate(["train", "test"]):
        columns = news(30, seed) | {"split": ["train"] * 30}
        save(project.folder / "set" / f"{split}.parquet", pa.table(columns))
    run = project.set(data={"labelled": "set", "label": "label"}).run_stages()
    assert table(run, "test_set").text.str.startswith("story 1").sum() == 30
    assert len(table(run, "training_set")) == 30


def test_a_picture_for_the_readme_does_not_make_it_a_folder_of_images(project):
    save(project.folder / "set" / "data" / "train-00000-of-00001.parquet", rows("abc"))
    project.write("set/README.md", "![](assets/logo.png)").write("set/assets/logo.png", b"")
    given = project.set(data={"labelled": "set", "label": "label"}).ingest()
    assert given.rows.counts.labelled == 3 and not given.rows.has_images
