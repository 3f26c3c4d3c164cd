"""The stage that draws the charts. Stored like any other, so a reused run imports no matplotlib."""

from tasks.storage.results import Result, Stored


def draw_fold_charts(tables: Stored, allocation: Stored, folds: Stored) -> Result:
    from tasks.report import fold_charts
    from tasks.report.drawing import Charts

    charts = Charts()
    fold_charts.totals(charts, folds.frame("totals"))
    fold_charts.counts(charts, allocation.frame("counts"), folds.facts)
    if folds.facts["subsequences"] is not None:
        frames = tables.frame("rows", ["video", "sequence", "frame", "objects"])
        placed = frames.join(folds.frame("labelled", ["unit", "fold"]), how="inner")
        fold_charts.timeline(charts, placed[placed.fold >= 0], folds.facts["count"])
    return Result(facts={"titles": charts.titles}, files=charts.files)


def draw_label_charts(
    drift: Stored, fits: list[Stored], cutoffs: Stored, regression: Stored, labels: Stored
) -> Result:
    from tasks.report import label_charts, regression_charts
    from tasks.report.drawing import Charts

    charts, fitted = Charts(), cutoffs.frame("cutoffs")
    label_charts.distributions(charts, drift.frame("histogram"), drift.facts)
    label_charts.distances(charts, drift.frame("drift"))
    label_charts.roc(charts, [fit.facts["roc"] for fit in fits], fitted)
    regression_charts.draw(charts, fitted, regression.frame("regression"), regression.facts)
    label_charts.votes(charts, labels.array("votes", "rows"), len(labels.facts["classes"]))
    label_charts.precision(charts, labels.frame("curve"), labels.facts["rules"])
    return Result(facts={"titles": charts.titles}, files=charts.files)
