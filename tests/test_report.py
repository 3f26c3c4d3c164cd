import numpy as np
import pandas as pd
import pytest

from flows import DataError
from tests.pages import SCREENS, chart_faults, charts_page, opened, page_faults
from tests.project import Project

ATTACK = "<script>document.title='hit'</script>$x^$"


@pytest.fixture(scope="module")
def hundred_models(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("wide")).scored(models=[f"m{n}" for n in range(100)])
    project.edit(
        "train.csv", lambda rows: rows.assign(label=rows.label.map({0: "=1+1", 1: ATTACK}))
    )
    return project.set(data={"positive": ATTACK}).run(charts=True)


@pytest.mark.parametrize("screen", SCREENS)
def test_the_page_opens_with_the_answer_and_keeps_text_as_text(browser, hundred_models, screen):
    page = opened(browser, hundred_models.path / "report.html", screen)
    answer = page.inner_text(".answer")
    assert all(part in answer for part in ("likely wrong", "Imbalance", "Leaks: none", "first run"))
    assert page.locator("img").count() == 16
    assert page_faults(page) == chart_faults(charts_page(browser, page)) == []
    assert ATTACK in page.inner_text("body") and not page.locator("script").count()


def test_five_hundred_videos(browser, project):
    rng = np.random.default_rng(0)
    frames = pd.DataFrame({"video": np.repeat(range(500), 200), "frame": np.tile(range(200), 500)})
    project.rows(frames.assign(n=(rng.random(len(frames)) < 0.05) * 1))
    run = project.set(sequences={"keys": "video", "frame": "frame", "objects": "n"}).run(
        charts=True
    )
    page = opened(browser, run.path / "report.html")
    assert page.get_by_alt_text("Sub-sequences by fold").count() == 1
    assert chart_faults(charts_page(browser, page)) == []


def test_a_failed_runs_page_says_what_failed(browser, project):
    with pytest.raises(DataError):
        project.rows({"id": [ATTACK, ATTACK]}).run()
    (path,) = project.out.glob("runs/*/report.html")
    page = opened(browser, path)
    assert "used twice" in page.inner_text(".failure") and "<script>" in page.inner_text(".failure")
