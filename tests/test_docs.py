import doctest
import re
import runpy
import subprocess
import sys
import textwrap
import tomllib

import pytest

import flows
from tasks.folds import splitter
from tasks.methods.labels import cutoffs
from tasks.settings.loading import setting_names
from tests.project import ROOT

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(language, *pages):
    text = "\n".join(PAGES[page] for page in pages or PAGES)
    return [
        textwrap.dedent(block)
        for block in re.findall(rf"```{language}\n(.*?) *```", text, re.DOTALL)
    ]


def test_the_python_examples_run(tmp_path):
    for folder in ("config", "data"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    examples = blocks("python", "python.md", "getting-started.md")
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(examples)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    accuracies = [float(line.split()[1]) for line in done.stdout.splitlines()[-5:]]
    assert min(accuracies) > 0.75


def test_the_example_stage_runs(project):
    project.rows({"id": range(20)}).run()
    (project.folder / "sizes.py").write_text(*blocks("python", "architecture.md"))
    stage = runpy.run_path(str(project.folder / "sizes.py"))["count_rows"]
    sizes = project.runner(stage, project.runner.by_step["settle_folds"])
    assert sizes.array("sizes", "rows").tolist() == [4] * 5


@pytest.mark.parametrize("text", blocks("toml"), ids=len)
def test_the_settings_examples_are_valid(text):
    assert flows.Settings(**tomllib.loads(text)).data.labelled.endswith("train.csv")


@pytest.mark.parametrize("module", [splitter, cutoffs])
def test_the_docstring_examples(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed


def test_every_setting_warning_and_public_name_is_listed():
    names = list(setting_names())
    leaves = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
    assert [name for name in leaves if f"`{name}`" not in PAGES["settings.md"]] == []
    source = "".join(path.read_text() for path in ROOT.glob("tasks/**/*.py"))
    listed = re.findall(
        r"^\| `([a-z-]+)` \|", PAGES["output.md"].partition("## Warnings")[2], re.MULTILINE
    )
    assert set(listed) == set(re.findall(r'Notice\(\s*"([a-z-]+)"', source))
    assert [name for name in flows.__all__ if f"`{name}" not in PAGES["python.md"]] == []
