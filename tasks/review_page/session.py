"""What the page can do: get the latest sheet, take a row, answer it, and run the pipeline."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any

from tasks.engine.store import InputChanged
from tasks.export.finished_run import FinishedRun
from tasks.labels.kind import LabelKind
from tasks.methods.plan.rounds import FIRST_SAMPLE
from tasks.output.runs import OutputFolder
from tasks.paths import stamps_of
from tasks.problems import DataError, SettingsError
from tasks.review import plan_words
from tasks.review.answer_files import answer_files
from tasks.review.matching import UNSURE
from tasks.review.row_keys import id_key
from tasks.review.sheet import ReviewTable
from tasks.review.still_answers import answers_held_still
from tasks.review_page.answer_store import AnswerStore
from tasks.review_page.earlier import LISTED_ANSWERS, ShownRow, keep_shown, read_shown
from tasks.review_page.explaining import explained
from tasks.review_page.pictures import Picture
from tasks.review_page.questions import Questions
from tasks.review_page.rounds import Rounds
from tasks.review_page.saved import MOST_UNDONE, saved_answers
from tasks.settings.loading import load_settings
from tasks.settings.sections import Settings


class Session:
    """The page's state. `sheet` loads the settings and choices, so call it before serving."""

    def __init__(
        self,
        config: Path,
        out: str,
        run_pipeline: Callable[..., object],
        kind_of_run: Callable[[FinishedRun], LabelKind],
    ) -> None:
        """`run_pipeline` takes the settings and, for a round, `light=True`."""
        self.kind_of_run = kind_of_run
        self.config = config
        self.out = out
        self.run_pipeline = run_pipeline
        # Pictures by row key. Old ones stay, since an open tab may still show an earlier sheet.
        self.pictures: dict[str, Picture] = {}
        # By row key too, and kept likewise: each row as the page shows it, and why it was asked.
        self.shown: dict[str, dict[str, Any]] = {}
        self.whys: dict[str, str] = {}
        self.columns: list[dict[str, Any]] = []
        # Only a person may set aside answers whose rows have changed, and does so with Update.
        self.was_updated = False
        self.one_run_at_a_time = Lock()
        self.one_sheet_at_a_time = Lock()
        self.rounds = Rounds(self._run_round, self._answers_version)

    def sheet(self) -> dict[str, Any]:
        # Else a slow request could leave an older sheet in place of a newer one.
        with self.one_sheet_at_a_time:
            self.settings = load_settings(self.config, for_review=True)
            run = self._run_with_sheet()
            questions = Questions(run, self.kind_of_run(run), self.settings)
            store = AnswerStore(self.config, self.settings)
            page = questions.for_page(set(store.answers()))
            self._remember(questions, page["columns"], page["rows"])
        if self.settings.labels.max_error:
            latest_keys = [line.key for line in store.lines()[-MOST_UNDONE:]]
            page["earlier"] = [self.shown[key] for key in latest_keys if key in self.shown]
            page["words"] = plan_words.for_page(run.summary, run.path)
            if self.rounds.version is None:
                # The data or the settings may have changed since the latest run.
                self.rounds.start(light=not (run.summary.plan and run.summary.plan.finished))
        return page | self._saved(store, None) | {"config": str(self.config)}

    def _remember(
        self, questions: Questions, columns: list[dict[str, Any]], rows: list[dict[str, Any]]
    ) -> None:
        # An empty sheet may have no columns.
        if rows and columns != self.columns:
            self.shown = {}
            self.columns = columns
        self.shown |= {row["key"]: row for row in rows}
        self.whys |= {row["row_key"]: row["why"] for row in questions.rows}
        self.pictures |= questions.pictures
        self.choices = [*questions.choices, UNSURE, *filter(None, [questions.none])]
        self.keys = {row["key"] for row in rows}
        self.keys_in_run = {line["row_key"] for line in questions.answers_in_run}
        keys = [row["row_key"] for row in questions.rows] or self.keys_in_run
        self.keys_have_cells = any("-" in key for key in keys)
        self.summary = questions.run.summary

    def take(self, config: str, keys: list[str], reviewer: str, tab: str) -> dict[str, Any]:
        """Hold the first of those rows that nobody has answered or is looking at."""
        store = self._store(config)
        with store.locked():
            saved = self._saved(store, reviewer, *keys)
            taken = store.hold([key for key in keys if key not in saved["answers"]], reviewer, tab)
        # Asked before the latest run is, so that a round which ends between the two is noticed.
        was_running = self.rounds.running
        # By the run's name, a tab sees that someone else has updated.
        latest = FinishedRun.latest_in(self.out).summary.run
        reply = saved | {"taken": taken, "latest": latest}
        if not self.settings.labels.max_error:
            return reply
        rows_left = len(self.keys - saved["answers"].keys())
        since_run = len(store.answers().keys() - self.keys_in_run)
        is_due = (
            not taken
            or self.rounds.is_due(rows_left, len(self.keys))
            or self._completes_first_sample(since_run)
            or self._has_too_many_unsure(store)
        )
        is_settled = not was_running and latest == self.summary.run
        if is_settled and is_due and self.rounds.has_new_answers():
            self.rounds.start()
            is_settled = False
        elif is_settled and self._lacks_report() and not self.rounds.error:
            self.rounds.start(light=False)
            is_settled = False
        return reply | {"plan": self._progress(since_run, rows_left, is_settled)}

    def _completes_first_sample(self, since_run: int) -> bool:
        """The first sheet has spare rows, to answer while the models first learn."""
        plan = self.summary.plan
        return bool(plan and plan.answers < FIRST_SAMPLE <= plan.answers + since_run)

    def _has_too_many_unsure(self, store: AnswerStore) -> bool:
        """The promise is then out of reach, which a person must learn before a long sheet ends."""
        plan = self.summary.plan
        unsure = list(store.answers().values()).count(UNSURE)
        return bool(plan and unsure > plan.max_error * plan.rows)

    def _lacks_report(self) -> bool:
        """Whether the plan was finished by a round, such as another server's."""
        return bool(self.summary.plan and self.summary.plan.finished and self.summary.light)

    def _progress(self, since_run: int, rows_left: int, is_settled: bool) -> dict[str, Any]:
        """The plan as it stands. It `is_settled` if no newer sheet is there or on its way."""
        plan = self.summary.plan
        error = self.rounds.error
        if error:
            state = "failed"
        elif not is_settled or self.rounds.running:
            state = "reporting" if self.rounds.reporting else "running"
        elif (not plan or plan.finished) and not self.rounds.has_new_answers():
            state = "done"
        else:
            state = "asking"
        return {
            "state": state,
            "problem": explained(error) if error else "",
            "answers": (plan.answers if plan else len(self.keys_in_run)) + since_run,
            "left": max((plan.answers_left if plan else 0) - since_run, rows_left),
        }

    def answer(
        self, config: str, row_id: str, key: str, answer: str, reviewer: str = "", why: str = ""
    ) -> dict[str, Any]:
        """Save an answer. The row need not be held or current, as its key says what was shown."""
        store = self._store(config)
        if key.partition("-")[0] != id_key(row_id) or answer not in (*self.choices, ""):
            raise DataError("That is no answer to a row of the sheet. Reload the page.")
        store.save(row_id, key, answer, reviewer, why or self.whys.get(key, ""))
        shown = self.shown.get(key)
        if answer and shown:
            picture = self.pictures.get(key)
            row = ShownRow(key=key, columns=self.columns, cells=shown["cells"], picture=picture)
            with store.locked():
                keep_shown(store.shown_rows, row)
        self.rounds.note_answer()
        return self._saved(store, reviewer, key)

    def earlier(self, config: str, reviewer: str, skip: int) -> dict[str, Any]:
        """A part of the reviewer's own answers, the latest first, each with its row."""
        store = self._store(config)
        own = [line for line in reversed(store.lines()) if line.reviewer == reviewer]
        answers = {line.key: line.answer for line in own[skip : skip + LISTED_ANSWERS]}
        ids = store.ids()
        rows = []
        for key, shown in read_shown(store.shown_rows, answers).items():
            if shown.picture:
                self.pictures.setdefault(key, shown.picture)
            row = shown.model_dump() | {"picture": bool(shown.picture)}
            rows.append(row | {"id": ids[key], "answer": answers[key]})
        return {"rows": rows, "total": len(own)}

    def update(self) -> dict[str, Any]:
        """Run the pipeline again, and return the new sheet. Others can answer meanwhile.

        Under a plan, this only starts a round, whose sheet comes as every round's does.
        """
        self.was_updated = True
        if self.settings.labels.max_error:
            self.rounds.start()
        else:
            self._run_in_full()
        return self.sheet()

    def _run_in_full(self) -> None:
        with self.one_run_at_a_time:
            try:
                self.run_pipeline(self._settings_for_update())
            except InputChanged:
                # Answers came faster than the run could read them, so now they must wait.
                with AnswerStore(self.config, self.settings).locked():
                    self.run_pipeline(self._settings_for_update())

    def _run_round(self, light: bool) -> bool:
        if light:
            with self.one_run_at_a_time, answers_held_still():
                self.run_pipeline(self._settings_for_update(), light=True)
        else:
            self._run_in_full()
        plan = FinishedRun.latest_in(self.out).summary.plan
        return bool(plan and plan.finished)

    def _answers_version(self) -> dict[str, str]:
        assert self.settings.review
        paths = [file.path for file in answer_files(self.settings.review.answers)]
        return stamps_of([*paths, AnswerStore(self.config, self.settings).path.as_posix()])

    def _settings_for_update(self) -> Settings:
        """Allow `changed-rows`, so that the run finishes and asks those rows again."""
        settings = load_settings(self.config, for_review=True)
        if not (self.was_updated and self.keys_have_cells):
            return settings
        return settings.model_copy(update={"allow": sorted({*settings.allow, "changed-rows"})})

    def _store(self, config: str) -> AnswerStore:
        if config != str(self.config):
            raise DataError(f"This address now serves {self.config}. Reload the page.")
        return AnswerStore(self.config, self.settings)

    def _saved(self, store: AnswerStore, reviewer: str | None, *keys: str) -> dict[str, Any]:
        """The saved answers to the sheet's rows, and to those with these `keys`."""
        saved = saved_answers(store.lines(), self.keys | {*keys}, set(self.choices), reviewer)
        return saved | {"file": str(store.path)}

    def _run_with_sheet(self) -> FinishedRun:
        """The latest run. If it lacks a review sheet, the pipeline is run first to make one."""
        max_error = self.settings.labels.max_error
        if max_error and not OutputFolder(self.out).latest():
            self._run_round(light=True)
        run = FinishedRun.latest_in(self.out)
        labelled = run.summary.settings["data"]["labelled"]
        if Path(labelled).resolve() != Path(self.settings.data.labelled).resolve():
            raise SettingsError(
                f"The latest run in {self.out} is of other data, {labelled}. Start with "
                "`labelfold run`, or give the --out that you ran these settings with."
            )
        if max_error and not run.summary.settings["labels"].get("max_error"):
            self._run_round(light=True)
            run = FinishedRun.latest_in(self.out)
        # A run with [review] has no sheet only if every row has a label.
        if not run.has(ReviewTable) and not run.summary.settings.get("review"):
            with self.one_run_at_a_time:
                self.run_pipeline(self.settings)
            run = FinishedRun.latest_in(self.out)
        return run
