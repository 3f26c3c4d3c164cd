import numpy as np
import pandas as pd
from scipy import sparse

from tasks.methods.folds.sequences import nearby_folds, subsequences
from tasks.methods.leaks import broken_embargo, crossing, split_stretches, unguarded


def clips(seed):
    rng = np.random.default_rng(seed)
    frames = pd.DataFrame({"sequence": rng.integers(0, 4, 90), "frame": rng.integers(0, 70, 90)})
    return frames.assign(
        objects=(rng.random(90) < 0.25) * (frames.sequence < 3), fold=rng.integers(0, 3, 90)
    )


def slow_subsequence(frames, row, gap):
    annotated = sorted(frames.frame[(frames.sequence == row.sequence) & (frames.objects > 0)])
    if not annotated:
        return row.sequence, -1
    start = min(annotated, key=lambda frame: (abs(frame - row.frame), frame))
    while earlier := [frame for frame in annotated if 0 < start - frame <= gap + 1]:
        start = earlier[0]
    return row.sequence, start


def test_subsequences_match_a_slow_walk():
    for seed in range(20):
        frames, gap = clips(seed), seed % 7
        found = subsequences(*frames[["sequence", "frame", "objects"]].to_numpy(int).T, gap)
        expected = [slow_subsequence(frames, row, gap) for row in frames.itertuples()]
        assert len(set(found)) == len(set(expected)) == len(set(zip(found, expected, strict=True)))


def test_block_cuts_long_stretches_but_not_short_ones():
    frame = np.arange(1000)
    objects = ((frame >= 95) & (frame < 110)) | (frame >= 500)
    piece = subsequences(np.zeros(1000, int), frame, objects.astype(int), 0, block=100)
    assert np.bincount(piece).max() == 100 and len(set(piece[95:110])) == 1


def test_embargo_matches_all_pairs_and_the_audit_misses_no_gap_in_it():
    for seed in range(10):
        frames = clips(seed)
        sequence, frame, _, fold = frames.to_numpy(int).T
        near = (sequence[:, None] == sequence) & (np.abs(frame[:, None] - frame) <= seed)
        expected = np.column_stack([near[:, fold == k].any(axis=1) & (fold != k) for k in range(3)])
        assert (nearby_folds(sequence, frame, fold, 3, seed).toarray() == expected).all()
        withheld = pd.DataFrame(
            np.transpose(sparse.coo_array(expected).coords), columns=["row", "fold"]
        )
        assert broken_embargo(frames, withheld, seed).count == 0
        assert np.flatnonzero(broken_embargo(frames, withheld[1:], seed).rows).tolist() == [
            withheld.row[0]
        ]


def test_the_audit_finds_split_keys_and_stretches():
    leak = crossing(np.array([0, 0, 1, 1, -1, -1, 2, 2]), np.array([0, 1, 1, 1, 0, 1, 0, -1]))
    assert (leak.count, np.flatnonzero(leak.rows).tolist()) == (1, [0, 1])
    frames = pd.DataFrame({"sequence": 0, "frame": [0, 3, 20], "objects": 1, "fold": [0, 1, 0]})
    assert [split_stretches(frames, gap, None).count for gap in (1, 2)] == [0, 1]
    assert split_stretches(frames, 2, block=3).count == 0


def test_the_audit_finds_a_pseudo_row_that_reaches_its_group():
    withheld = pd.DataFrame({"row": [2], "fold": [0]})
    marked = unguarded(np.array([5, 6, 5, 6, 7]), np.array([0, 1, -1, -1, -1]), withheld)
    assert np.flatnonzero(marked).tolist() == [3]
