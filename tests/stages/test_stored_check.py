"""Whatever happens between two sheets, no answer is lost and no false promise stands."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

import flows
from flows import finish_file
from tasks.output.pruning import prune
from tasks.output.runs import OutputFolder
from tasks.paths import InputFile
from tasks.scores.input_digests import digest_votes
from tasks.settings.sections import DataSettings, VoteSettings
from tests.every_row import Enough, Oracle, job_rows, read, wrong_labels

ROWS = job_rows(500)
SETTINGS = """seed = 0
[data]
labelled = "rows.csv"
id = "id"
label = "label"
classes = ["ant", "bee", "cat"]
[votes]
columns = "vote_{voter}"
[labels]
max_error = 0.05
"""


class Killed(BaseException):
    pass


@dataclass
class Job:
    folder: Path

    @property
    def config(self):
        return self.folder / "job.toml"

    @property
    def answers(self):
        return self.folder / "output/finish-answers.csv"

    def write_rows(self, rows):
        rows.drop(columns="label").to_csv(self.folder / "rows.csv", index=False)

    def edit(self, old, new):
        self.config.write_text(self.config.read_text().replace(old, new))

    def run(self, **options):
        return flows.run(self.config, **options)

    def check(self):
        path = self.folder / "output/latest/stages/check.parquet"
        return pd.read_parquet(path) if path.exists() else pd.DataFrame()

    def change_answers(self, change):
        change(pd.read_csv(self.answers)).to_csv(self.answers, index=False)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """One job as its check begins, and once it is done."""
    job = Job(tmp_path_factory.mktemp("job"))
    job.config.write_text(SETTINGS)
    job.write_rows(ROWS)
    with pytest.raises(Enough):
        flows.finish(job.config, Oracle(ROWS, stops_at="spot-check"))
    begun = shutil.copytree(job.folder, tmp_path_factory.mktemp("begun") / "job", symlinks=True)
    assert flows.finish(job.config, Oracle(ROWS)).summary["plan"]["finished"]
    return begun, job.folder


@pytest.fixture
def begun(folders, tmp_path):
    return Job(shutil.copytree(folders[0], tmp_path / "job", symlinks=True))


@pytest.fixture
def done(folders, tmp_path):
    return Job(shutil.copytree(folders[1], tmp_path / "job", symlinks=True))


def promises_nothing(run):
    plan = run.summary["plan"]
    has_pseudo_labels = "pseudo" in set(read(run, "training_set").source)
    return not (plan["finished"] or has_pseudo_labels) and plan["error_at_most"] is None


def test_a_half_answered_check_outlasts_runs_that_change_no_input(begun):
    check = begun.check()
    run = begun.run()
    half = read(run, "review")[:20]
    half.assign(answer=Oracle(ROWS)(half)).to_csv(begun.folder / "answers.csv", index=False)
    probabilities = read(run, "pseudo_labels").p_ant
    run = begun.run(force=True)
    assert begun.check().equals(check) and promises_nothing(run)
    assert read(run, "pseudo_labels").p_ant.equals(probabilities), "The check's answers taught."
    prune(OutputFolder(str(begun.folder / "output")), keep=0)
    shutil.rmtree(begun.folder / "output/store")
    begun.edit("seed = 0", "seed = 1")
    left = read(begun.run(), "review").query("why == 'spot-check'")
    assert begun.check().equals(check)
    assert set(left.id) <= set(check.id[check.sampled]) - set(half.id)


def test_the_order_of_rows_and_columns_is_no_change(done):
    check = done.check()
    done.write_rows(ROWS.sample(frac=1, random_state=0).iloc[:, ::-1])
    assert done.run().summary["plan"]["finished"] and done.check().equals(check)


def test_only_the_content_of_votes_counts(tmp_path):
    def digest(lines):
        lines.to_csv(tmp_path / "votes.csv", index=False)
        votes = VoteSettings(files=["votes.csv"], confidence="sure")
        data = DataSettings(labelled="rows.csv", id="id")
        return digest_votes([InputFile(str(tmp_path / "votes.csv"))], votes, data).value

    lines = pd.DataFrame({"id": [*"aab"], "voter": [*"xyx"], "answer": [*"pqq"], "sure": [1, 2, 3]})
    assert digest(lines) == digest(lines[::-1])
    changed = [lines, lines.assign(answer=[*"qpq"]), lines.assign(sure=[2, 1, 3])]
    assert len(set(map(digest, changed))) == 3


def test_a_failed_run_keeps_the_check(begun):
    check = begun.check()
    begun.write_rows(pd.concat([ROWS, ROWS[:1]]))
    with pytest.raises(flows.DataError):
        begun.run()
    begun.write_rows(ROWS)
    begun.run()
    assert begun.check().equals(check)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (finish_file, "write_atomically"),
        (OutputFolder, "make_latest"),
        (OutputFolder, "keep_spare"),
    ],
)
def test_a_kill_keeps_the_check_and_the_stored_answers(begun, folders, monkeypatch, owner, name):
    oracle = Oracle(ROWS)
    whole = getattr(owner, name)

    def killed_once_asked(*arguments, **named):
        if oracle.asked:
            raise Killed
        whole(*arguments, **named)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, killed_once_asked)
        flows.finish(begun.config, oracle)
    flows.finish(begun.config, Oracle(ROWS))
    undisturbed = Job(folders[1])
    assert begun.check().equals(undisturbed.check())
    assert begun.answers.read_bytes() == undisturbed.answers.read_bytes()


def test_corrected_answers_can_withdraw_the_promise(done):
    check = done.check()
    surest = check.id[check.sampled][:10]
    done.change_answers(
        lambda lines: lines.assign(answer=lines.answer.mask(lines.id.isin(surest), "(none)"))
    )
    run = done.run()
    assert done.check().equals(check) and not run.summary["plan"]["finished"]
    # The sample now vouches only for rows that are surer than those.
    vouched = set(check.id[: surest.index[-1]])
    assert set(read(run, "training_set").query("source == 'pseudo'").id) <= vouched


def test_a_removed_answer_stops_the_run_or_is_asked_for_again(done):
    check = done.check()
    removed = {check.id[check.sampled].iloc[0], pd.read_csv(done.answers).id[0]}
    done.change_answers(lambda lines: lines[~lines.id.isin(removed)])
    with pytest.raises(flows.DataError, match="answers-left-out"):
        done.run()
    done.edit("seed = 0", 'allow = ["answers-left-out"]')
    run = done.run()
    assert set(read(run, "review").id) == removed and promises_nothing(run)
    assert done.check().equals(check)


def test_a_second_reviewer_who_disagrees_reopens_the_row(done):
    check = done.check()
    line = pd.read_csv(done.answers).set_index("id").loc[check.id[check.sampled][:1]]
    other = "ant" if line.answer.item() != "ant" else "bee"
    line.assign(answer=other).to_csv(done.folder / "answers.csv")
    run = done.run()
    assert read(run, "review").id.tolist() == line.index.tolist() and promises_nothing(run)
    assert flows.finish(done.config, Oracle(ROWS)).summary["plan"]["finished"]
    assert done.check().equals(check)


def test_new_rows_start_a_new_check_and_keep_every_answer(done):
    earlier = set(pd.read_csv(done.answers).id)
    more = job_rows(800, seed=1)[500:].assign(vote_a="ant", vote_b="ant")
    rows = pd.concat([ROWS, more])
    done.write_rows(rows)
    run = done.run()
    assert promises_nothing(run) and run.summary["plan"]["answers"] == len(earlier)
    assert "new-check" in {warning["code"] for warning in run.summary["warnings"]}
    oracle = Oracle(rows)
    run = flows.finish(done.config, oracle)
    assert not earlier & {*oracle.asked, *done.check().id}
    assert run.summary["plan"]["finished"] and wrong_labels(run, rows) <= 40


def test_a_check_that_was_learned_from_does_not_come_back(done):
    answered = set(pd.read_csv(done.answers).id)
    done.write_rows(ROWS.assign(vote_c=ROWS.vote_b))
    assert promises_nothing(done.run())
    done.write_rows(ROWS)
    run = done.run()
    assert promises_nothing(run) and run.summary["plan"]["answers"] == len(answered)
    assert not answered & set(done.check().get("id", []))


def test_only_a_tighter_max_error_undoes_a_finished_job(done):
    done.edit("0.05", "0.1")
    plan = done.run().summary["plan"]
    assert plan["finished"] and plan["error_at_most"] <= 0.05
    done.edit("0.1", "0.005")
    assert promises_nothing(done.run())
