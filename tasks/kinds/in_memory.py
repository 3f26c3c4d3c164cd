"""`pseudo_label`: the pipeline's labeller on arrays and frames. `y` shows the kind of label."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from tasks import progress
from tasks.data_frames import as_pandas
from tasks.kinds.one_class.in_memory import label_one_class
from tasks.kinds.several_labels.in_memory import is_label_matrix, label_several
from tasks.pseudo_labels.in_memory import PseudoLabels, label_settings


@progress.shown("pseudo_label")
def pseudo_label(
    oof: Any,
    y: Any,
    test: Any,
    precision: float | Mapping[Any, float] = 0.95,
    scope: Literal["class", "all"] | None = None,
    groups: Any = None,
    *,
    test_groups: Any = None,
    allow: Collection[str] = (),
) -> PseudoLabels:
    """Label the test rows that meet a precision target, and say how many labels will be wrong.

    `oof` holds out-of-fold probabilities for the rows whose classes are `y`, and `test` those for
    the rows to label, as `predict_proba` returns them: one array or frame, or a list or dict with
    one for each model. Rows that share a value in `groups` are not independent. `allow` lists
    the faults to go on with, as the setting of that name does. For several labels a row, `y` is a
    0/1 matrix of rows by classes, and so are the labels.
    """
    settings = label_settings(precision, scope)
    y = as_pandas(y)
    label = label_several if is_label_matrix(y) else label_one_class
    return label(oof, y, test, settings, groups, test_groups, allow)
