"""What the page can do: get the latest sheet, answer a row, and run the pipeline."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any

from tasks.export.target import FinishedRun
from tasks.problems import DataError, SettingsError
from tasks.review.matching import UNSURE
from tasks.review.row_keys import id_key
from tasks.review.sheet import ReviewTable
from tasks.review_page.answer_store import AnswerStore
from tasks.review_page.pictures import Picture
from tasks.review_page.questions import Questions
from tasks.settings.loading import load_settings
from tasks.settings.sections import Settings


class Session:
    """The page's state. `sheet` loads the settings and choices, so call it before serving."""

    def __init__(self, config: Path, out: str, run_pipeline: Callable[[Settings], object]) -> None:
        self.config, self.out, self.run_pipeline = config, out, run_pipeline
        # Pictures by row key. Old ones stay, since an open tab may still show an earlier sheet.
        self.pictures: dict[str, Picture] = {}
        # No answer is saved while the pipeline runs, since the run reads the answer file.
        self.lock = Lock()

    def sheet(self) -> dict[str, Any]:
        with self.lock:
            self.settings = load_settings(self.config, for_review=True)
            questions = Questions(self._latest_run(), self.settings)
            self.pictures |= questions.pictures
            self.choices = [*questions.choices, UNSURE]
            saved = self._saved(AnswerStore(self.config, self.settings))
            return questions.for_page(saved["answers"]) | saved | {"config": str(self.config)}

    def answer(self, config: str, row_id: str, key: str, answer: str) -> dict[str, Any]:
        """The row need not be on the latest sheet: its key says what was shown."""
        if config != str(self.config):
            raise DataError(f"This address now serves {self.config}. Reload the page.")
        if key.partition("-")[0] != id_key(row_id) or answer not in (*self.choices, ""):
            raise DataError("That is no answer to a row of the sheet. Reload the page.")
        with self.lock:
            store = AnswerStore(self.config, self.settings)
            store.save(row_id, key, answer)
            return self._saved(store)

    def update(self) -> dict[str, Any]:
        with self.lock:
            self.run_pipeline(load_settings(self.config, for_review=True))
        return self.sheet()

    def _saved(self, store: AnswerStore) -> dict[str, Any]:
        # A row is asked again if its answer's class is gone.
        answers = {key: word for key, word in store.answers().items() if word in self.choices}
        return {"answers": answers, "file": str(store.path)}

    def _latest_run(self) -> FinishedRun:
        """The latest run. If it has no review sheet, the pipeline is run first to make one."""
        run = FinishedRun.latest_in(self.out)
        labelled = run.summary.settings["data"]["labelled"]
        if Path(labelled).resolve() != Path(self.settings.data.labelled).resolve():
            raise SettingsError(
                f"The latest run in {self.out} is of other data, {labelled}. Start with "
                "`labelfold run`, or give the --out that you ran these settings with."
            )
        if not run.has(ReviewTable):
            self.run_pipeline(self.settings)
            run = FinishedRun.latest_in(self.out)
        return run
