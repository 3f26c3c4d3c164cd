"""Made-up sites that really differ: in size, in class shares, and in how the models fare there."""

import numpy as np
from scipy.special import expit

from flows import DataError, pseudo_label

TARGET = 0.9


def draw(rng, groups, rows):
    site = rng.choice(groups, rows, p=rng.dirichlet(np.full(groups, 4)))
    share, skill, bias = (
        rng.normal(*law, groups)[site] for law in ((-0.5, 0.5), (2.6, 0.4), (0, 0.3))
    )
    truth = rng.random(rows) < expit(share)
    signal = skill * (truth - 0.5) + bias + rng.normal(size=rows)
    return [expit(signal + 0.5 * rng.normal(size=rows)) for _ in range(3)], truth * 1, site


def site_outcomes(groups, runs, rows=6000, stops=None):
    """A line for each class that gets labels, on as many new sites as there are labelled ones.

    Given a list of `stops`, a run that stops is added to it, and raises no error.
    """
    for seed in range(runs):
        rng = np.random.default_rng([groups, seed])
        (oof, y, site), (test, truth, new_site) = (draw(rng, groups, rows) for _ in range(2))
        try:
            made = pseudo_label(oof, y, test, TARGET, groups=site, test_groups=new_site)
        except DataError as stop:
            if stops is None:
                raise
            stops.append(stop)
            continue
        for name, found in enumerate(made.summary["classes"].values()):
            if found["count"]:
                true = np.mean(truth[made.labels == name] == name)
                yield {
                    "covered": found["low"] <= true <= found["high"],
                    "within": true >= TARGET - 0.02,
                    "width": found["high"] - found["low"],
                }
