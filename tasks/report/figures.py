"""Which charts and pictures a run gets."""

from tasks.dataset.rows import Rows
from tasks.duplicates.result import Duplicates
from tasks.engine.runner import Runner
from tasks.folds.allocation import Allocation
from tasks.folds.result import Folds
from tasks.images.scanning import Images
from tasks.labels.box_thresholds import BoxThresholds
from tasks.labels.box_writing import BoxLabels
from tasks.labels.cutoffs import Cutoffs, ModelCutoffs
from tasks.labels.drift import Drift
from tasks.labels.regression import Regression
from tasks.labels.writing import Labels
from tasks.report.box_charts import draw_box_charts, draw_boxes
from tasks.report.charts import draw_fold_charts, draw_label_charts
from tasks.report.pictures import draw_pictures
from tasks.review.suspects import Suspects


def draw_charts(run: Runner) -> None:
    """Draw what the run got as far as."""
    for folds in run.results(Folds):
        run(draw_fold_charts, run.results(Rows)[0], run.results(Allocation)[0], folds)
    if labels := run.result(Labels):
        (drift,), (cutoffs,) = run.results(Drift), run.results(Cutoffs)
        fits, (regression,) = run.results(ModelCutoffs), run.results(Regression)
        run(draw_label_charts, drift, fits, cutoffs, regression, labels)
    if (images := run.result(Images)) and (duplicates := run.result(Duplicates)):
        rows, suspects = run.results(Rows)[-1], run.result(Suspects)
        run(draw_pictures, rows, images, duplicates, labels, suspects)
    if (folded := run.result(Folds)) and (rows := run.results(Rows)[0]).boxes:
        fitted, boxes = next(iter(run.results(BoxThresholds)), None), run.result(BoxLabels)
        run(draw_box_charts, rows, folded, fitted, boxes, run.result(Drift))
        if images:
            run(draw_boxes, rows, images, boxes)
