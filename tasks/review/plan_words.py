"""How far the job of labelling every row has come, for the terminal, the report and the page."""

from tasks.problems import counted
from tasks.summary import PlanSummary, Summary
from tasks.words import percent

EARLY_ESTIMATES = "Early estimates are high. They fall as the models learn from the answers."
FOLDS_FOR_EVERY_ROW = (
    "To give every row a fold, run labelfold once more, with the finished training_set.parquet as "
    "data.labelled, and without [labels], [training], [votes] and [scores]."
)


def share_words(share: float) -> str:
    """A setting's share as it was typed: 5%, or 0.25%."""
    return f"{100 * share:g}%"


def first_sample_size(summary: Summary) -> int:
    """The answered rows that a plan counts among the labelled ones, and that so have folds."""
    if not (summary.plan and summary.rows):
        return 0
    return summary.plan.rows - summary.rows.unlabelled


def has_own_folds(summary: Summary) -> bool:
    """Whether the folds hold rows that the user labelled. A first sample's are too small to use."""
    size = first_sample_size(summary)
    return bool(summary.folds) and not (size and summary.rows and summary.rows.labelled == size)


def fold_lines(summary: Summary) -> list[str]:
    """At the end of the job: that its rows are in no fold, and how to give them one."""
    counts = summary.training_set
    if not (summary.plan and summary.plan.finished and counts):
        return []
    without_fold = counts.pseudo + counts.answered - first_sample_size(summary)
    if without_fold <= 0:
        return []
    return [f"No fold holds {without_fold:,} of the new labels. {FOLDS_FOR_EVERY_ROW}"]


def standing(plan: PlanSummary, noun: str) -> list[str]:
    """How many rows have labels, and how many of those may be wrong."""
    rows = f"{counted(plan.rows, noun)} that had no label"
    if plan.labelled == plan.rows:
        lines = [f"Every one of the {rows} has one now."]
    else:
        lines = [
            f"Of the {rows}, {plan.labelled:,} {'has' if plan.labelled == 1 else 'have'} one now."
        ]
    lines.append(_bound(plan))
    if plan.none_of_these:
        lines.append(
            f"The answer was “None of these” for {counted(plan.none_of_these, noun)}, which "
            f"{'gets' if plan.none_of_these == 1 else 'get'} no label."
        )
    return lines


def _bound(plan: PlanSummary) -> str:
    allowed = share_words(plan.max_error)
    if plan.error_at_most is None:
        return (
            "So far, only answers count as labels. The models' labels follow once a random check "
            f"shows that at most {allowed} of all are wrong."
        )
    wrong = round(plan.error_at_most * plan.rows)
    return (
        f"With 95% confidence, at most {wrong:,} {'is' if wrong == 1 else 'are'} wrong: "
        f"{percent(plan.error_at_most)} of the {plan.rows:,}, where you allow {allowed}. "
        "Answers count as right."
    )


def effort(plan: PlanSummary) -> list[str]:
    """The answers given, and those left."""
    given = counted(plan.answers, "answer")
    if plan.finished:
        return [f"It took {given}, for {percent(plan.answers / max(plan.rows, 1))} of the rows."]
    if not plan.answers_left:  # A warning says why the job can't be finished.
        return [f"Given so far: {given}."]
    return [f"Given so far: {given}. Left: about {plan.answers_left:,}.", *estimates(plan)]


def estimates(plan: PlanSummary) -> list[str]:
    """How far to trust the number of answers left, and how another `max_error` would change it."""
    lines = []
    if plan.phase == "learn":
        lines.append(EARLY_ESTIMATES)
    others = [
        f"about {other.answers_left:,} at {share_words(other.max_error)}"
        for other in plan.other_errors
    ]
    if others:
        lines.append(f"With another labels.max_error, the answers left are {', '.join(others)}.")
    return lines


def rare_lines(plan: PlanSummary, noun: str) -> list[str]:
    if plan.rare_loss is None:
        return []
    return [
        f"{'About' if plan.finished else 'With no more answers, about'} "
        f"{percent(plan.rare_loss, 0)} of the rare classes' {noun}s are expected to end with "
        "another class's label. That is an estimate, and no part of the bound."
    ]


def for_page(summary: Summary, run_path: str) -> dict[str, str | list[str]]:
    plan = summary.plan
    if not plan:  # Every row had a label from the start.
        return {"goal": "", "estimates": [], "done": ["Every row has a label."]}
    return {
        "goal": f"Until every {summary.noun} has a label, with at most "
        f"{share_words(plan.max_error)} wrong",
        "estimates": estimates(plan),
        "done": [
            *standing(plan, summary.noun),
            *effort(plan),
            *rare_lines(plan, summary.noun),
            f"The labels are in {run_path}/training_set.parquet",
            *fold_lines(summary),
            f"The report is {run_path}/report.html",
        ],
    }
