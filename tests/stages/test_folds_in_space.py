"""Folds in space, in a run."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances

from flows import DataError, SettingsError
from flows.inspecting import audit, check
from tasks.folds.evidence import new_units
from tasks.folds.separations import space
from tasks.methods.folds.space import EARTH_RADIUS, Points
from tasks.report.fold_words import fold_notes
from tasks.settings.loading import load_settings
from tasks.summary import FoldSummary
from tests.partial_runs import publish_folds
from tests.project import codes, folds_of, table

DEGREES = {"lon": "lon", "lat": "lat"}


def villages(count=60, seed=0, prefix="r"):
    """Five rows each, some 100 m apart, on both sides of the 180th meridian."""
    rng = np.random.default_rng(seed)
    village = np.arange(count).repeat(5)
    lon, lat = rng.normal(rng.uniform([179.5, -17], [180.5, -16], (count, 2))[village], 0.001).T
    return pd.DataFrame(
        {
            "id": [f"{prefix}{number}" for number in range(len(village))],
            "lon": ((lon + 180) % 360 - 180).round(5),
            "lat": lat.round(5),
            "label": rng.integers(0, 2, count)[village],
        }
    )


def on_map(project, rows, new=None, **sections):
    project.rows(rows, coordinates=DEGREES)
    if new is not None:
        project.write("new.csv", new.drop(columns="label")).set(data={"unlabelled": "new.csv"})
    return project.set(**sections)


def kilometres(rows, others):
    radians = (np.radians(each[["lat", "lon"]]) for each in (rows, others))
    return EARTH_RADIUS * haversine_distances(*radians)


def blocks(rows, side):
    return Points(rows.lon.to_numpy(), rows.lat.to_numpy(), on_globe=True).blocks(side)


def allocated(project):
    return project.run_until("fold_allocation")


def test_a_fold_trains_on_no_row_of_its_blocks_or_inside_its_embargo(project):
    rows = villages().assign(group=np.arange(300) % 299)
    new = villages(30, seed=1, prefix="n").assign(group=range(1000, 1150))
    run = allocated(on_map(project, rows, new, folds={"block": 15, "embargo": 7}))
    folds = run.result.folds
    fold = folds.labelled.fold
    both = pd.concat([rows, new])
    block = blocks(both, 15)
    assert run.summary["folds"]["block"] == 15 and fold[0] == fold[-1]
    for index in range(5):
        near = kilometres(both, rows[fold == index]).min(axis=1) <= 7
        in_its_blocks = np.isin(block, block[:300][fold == index])
        trained = np.append(folds.trains_on(index), ~folds.withheld_unlabelled(index))
        assert (near & ~in_its_blocks).any()
        assert (trained == ~(near | in_its_blocks)).all()
    # New rows of one block err together.
    unit = new_units(run.result.rows, folds)
    assert (pd.factorize(unit)[0] == pd.factorize(block[300:])[0]).all()


def test_the_summary_has_the_median_distances(project):
    rows = villages()
    new = villages(20, seed=1, prefix="n")
    run = allocated(on_map(project, rows, new))
    folds = run.summary["folds"]
    fold = folds_of(run).to_numpy()
    to_training = np.where(fold[:, None] == fold, np.inf, kilometres(rows, rows)).min(axis=1)
    to_labelled = kilometres(new, rows).min(axis=1)
    assert folds["validation_distance"] == pytest.approx(np.median(to_training))
    assert folds["unlabelled_distance"] == pytest.approx(np.median(to_labelled))
    line = fold_notes(FoldSummary(**folds), "row")[-1]
    assert line.startswith(f"Blocks of {folds['block']:g} km, chosen by labelfold.")


def test_the_guard_catches_a_broken_embargo(project, monkeypatch):
    within = space.folds_within
    monkeypatch.setattr(space, "folds_within", lambda *given: within(*given[:3], 1))
    with pytest.raises(DataError, match="rows inside the embargo in space"):
        allocated(on_map(project, villages(), folds={"block": 15, "embargo": 4}))


def test_the_chosen_side_and_the_folds_are_kept_when_rows_are_added(project):
    rows = villages(200)
    first = publish_folds(on_map(project, rows[:400], rows[400:500]))
    side = first.summary["folds"]["block"]
    near_known_rows = rows[::3].assign(id=lambda new: "n" + new.id, lat=lambda new: new.lat + 1e-3)
    second = publish_folds(on_map(project, rows, near_known_rows))
    assert second.summary["folds"]["block"] == side
    assert folds_of(second)[rows.id[:400]].equals(folds_of(first))
    assert (folds_of(second).groupby(blocks(rows, side)).nunique() == 1).all()
    assert publish_folds(project, rebalance=True).summary["folds"]["block"] < side / 10
    assert "folds-reset" in codes(publish_folds(project.set(folds={"block": 20})))


def test_rows_near_the_test_part_are_not_trained_on(project):
    rows = villages()
    is_test = rows.lat > -16.2
    rows["split"] = np.where(is_test, "test", "train")
    new = villages(30, seed=1, prefix="n")
    run = allocated(on_map(project, rows, new, folds={"block": 10, "embargo": 8}))
    both = pd.concat([rows, new])
    block = blocks(both, 10)
    in_its_blocks = np.isin(block, block[:300][is_test])
    near = kilometres(both, rows[in_its_blocks[:300]]).min(axis=1) <= 8
    tied = run.result.exclusions.tied_to_test(run.result.rows)
    assert (near & ~in_its_blocks).any()
    assert (tied == (near | in_its_blocks) & (both.split != "test")).all()

    rows["split"] = np.where(rows.index % 5, "train", "test")
    with pytest.raises(DataError, match=r"almost nothing to train on.*lower folds\.block"):
        allocated(on_map(project, rows))


def test_given_folds_are_judged_by_their_distances(project):
    rows = villages()
    rows["at_random"] = np.arange(len(rows)) % 3
    rows["by_band"] = pd.qcut(rows.lat, 3, labels=False)
    settings = load_settings(on_map(project, rows).config)
    at_random = audit(settings, "at_random")
    assert at_random.crossing["rows too near to another fold"].rows == 300
    assert "too high for new ground" in at_random.notices[0].message
    assert audit(settings, "by_band").leaks == 0
    twice = audit(load_settings(project.set(folds={"embargo": 5}).config), "at_random")
    assert twice.crossing["rows inside the embargo in space"].rows > 0 and twice.leaks == 300
    project.set(folds={"embargo": None})

    kept = publish_folds(project.set(folds={"keep": "by_band"}))
    assert folds_of(kept).tolist() == rows.by_band.tolist()
    with pytest.raises(DataError, match="near-folds"):
        publish_folds(project.set(folds={"keep": "at_random"}))

    stated = load_settings(project.set(folds={"keep": None, "block": 30}).config)
    split = (rows.by_band.groupby(blocks(rows, 30)).nunique() > 1).sum()
    assert audit(stated, "by_band").crossing["blocks"].count == split > 0


def test_scores_must_come_from_folds_in_space(project):
    rows = villages()
    new = villages(20, seed=1, prefix="n")
    ours = folds_of(allocated(on_map(project, rows, new)))
    rng = np.random.default_rng(0)
    score = {"column": "score"}
    scores = {"labelled": score, "unlabelled": score, "fold": "fold"}
    rows["score"] = 0.3 * rows.label + rng.uniform(0, 0.7, len(rows))
    new["score"] = 0.3 * new.label + rng.uniform(0, 0.7, len(new))
    run = publish_folds(on_map(project, rows.assign(fold=ours.to_numpy()), new, scores=scores))
    assert folds_of(run).equals(ours) and "unknown-folds" not in codes(run)
    with pytest.raises(DataError, match="near-folds"):
        publish_folds(on_map(project, rows.assign(fold=rows.index % 5), new))
    assert "unknown-folds" in codes(publish_folds(project.set(scores={"fold": None})))


def test_random_folds_are_fair_if_the_new_rows_lie_among_the_labelled_ones(project):
    rows = villages().assign(at_random=np.arange(300) % 3)
    on_map(project, rows[rows.index % 5 > 0], rows[::5])
    assert audit(load_settings(project.config), "at_random").leaks == 0


def test_new_rows_far_from_all_others_are_warned_of(project):
    new = villages(10, prefix="n").assign(lat=lambda rows: rows.lat + 20)
    assert "far-rows" in codes(allocated(on_map(project, villages(), new)))


@pytest.mark.parametrize("has_columns", [True, False])
def test_unlabelled_rows_with_no_place_train_no_fold(project, has_columns):
    new = villages(4, seed=1, prefix="n")
    new.loc[:4, "lat"] = None
    run = allocated(on_map(project, villages(), new if has_columns else new[["id", "label"]]))
    withheld = np.all([run.result.folds.withheld_unlabelled(k) for k in range(5)], axis=0)
    assert withheld.tolist() == [True] * 5 + [not has_columns] * 15
    assert "missing-column" in codes(run)


def test_decimal_commas_and_longitudes_to_360_give_the_same_folds(project):
    rows = villages()
    plain = table(allocated(on_map(project, rows)), "folds")
    rewritten = rows.assign(lon=(rows.lon % 360).round(5))
    project.write("train.csv", rewritten.to_csv(sep=";", decimal=",", index=False))
    assert table(allocated(project), "folds").fold.equals(plain.fold)


def test_later_rows_give_folds_in_time_unless_a_block_is_set(project):
    rows = villages().assign(day=range(300))
    new = villages(5, seed=1, prefix="n").assign(day=400)
    run = allocated(on_map(project, rows, new, data={"time": "day"}))
    assert run.summary["folds"]["method"] == "time" and "no-blocks" in codes(run)
    run = allocated(project.set(folds={"block": 10}))
    assert run.summary["folds"]["block"] == 10 and "later-rows" in codes(run)


def test_check_says_what_it_understood(project):
    rows = villages()
    on_map(project, rows, folds={"block": 25})
    understood = check(load_settings(project.config)).understood
    assert f"Space: {blocks(rows, 25).max() + 1} blocks with a side of 25 km, as set" in understood


@pytest.mark.parametrize(
    ("change", "folds", "message"),
    [
        ({"lat": lambda rows: rows.lat.mask(rows.index == 7)}, {}, "row 8, column 'lat'.*empty"),
        ({"lat": lambda rows: rows.pop("lon"), "lon": -16.5}, {}, "look swapped"),
        ({"lon": 512_000.5}, {}, "give x and y"),
        ({"lon": "12°30'E"}, {}, "is not a number"),
        ({"lon": 5.0, "lat": 50.0}, {}, "in one place"),
        ({"lon": 5.0, "lat": 50.0}, {"block": 5}, "only 1 place"),
        ({}, {"block": 1e-320}, "too small"),
        ({}, {"block": 5000}, "1 block of 5000 km. Lower folds.block"),
        ({}, {"embargo": 500}, "embargo of 500 km withholds all"),
    ],
)
def test_bad_places_are_refused(project, change, folds, message):
    with pytest.raises(DataError, match=message):
        allocated(on_map(project, villages().assign(**change), folds=folds))


@pytest.mark.parametrize(
    ("coordinates", "folds", "message"),
    [
        (DEGREES, {"block": 0}, r"folds\.block.*greater than 0"),
        (DEGREES, {"embargo": "7d"}, "give a distance"),
        (DEGREES, {"block": 5, "method": "time"}, "takes no block"),
        (None, {"block": 5}, r"needs data\.coordinates"),
        (None, {"embargo": 5}, r"or data\.coordinates"),
        ({"lon": "decimalLatitude", "lat": "LON"}, {}, "look swapped"),
    ],
)
def test_bad_settings_are_refused(project, coordinates, folds, message):
    with pytest.raises(SettingsError, match=message):
        load_settings(project.set(data={"coordinates": coordinates}, folds=folds).config)
