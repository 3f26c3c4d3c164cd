"""Near copies among images: precision and recall beside other tools, made copies, and speed."""

import contextlib
import hashlib
import io
import resource
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance, ImageOps

from benchmarks.measuring import real_data, show
from benchmarks.sizes import few, few_images, few_rows
from benchmarks.skipping import skip_if_absent
from tasks.formats.images import size_and_grey
from tasks.images.files import DECODED_SIDE
from tasks.methods.copies.descriptors import describe
from tasks.methods.copies.neighbours import Index
from tasks.methods.copies.scenes import separate_scenes
from tasks.methods.copies.search import find_copies
from tasks.methods.copies.thumbnails import thumbnails_of
from tasks.methods.linking import link

SETS = ("apple-leaves", "brain-mri", "chest-xray")
TURNS = 5
SMOOTH = Image.Resampling.BILINEAR
CHANGES = {
    "recompressed": lambda image: Image.open(io.BytesIO(jpeg(image, 30))),
    "halved": lambda image: image.reduce(2),
    "flipped": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "letterboxed": lambda image: ImageOps.pad(image, (416, 256), color=(114, 114, 114)),
    "cropped by 5% a side": lambda image: ImageOps.crop(
        image, tuple(n // 20 for n in image.size * 2)
    ),
    "rotated by 10°": lambda image: image.rotate(10, SMOOTH),
    "rotated by 10°, on a larger canvas": lambda image: image.rotate(-10, SMOOTH, expand=True),
}


def jpeg(image, quality=85):
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=quality)
    return saved.getvalue()


def load(name):
    """The files' bytes and their truth, in an order that gives nothing away."""
    folder = real_data() / "images" / name
    truth = pd.read_csv(folder / "truth.csv").sample(frac=1, random_state=0, ignore_index=True)
    truth = truth[: few_images(len(truth))]
    with zipfile.ZipFile(folder / f"{name}.zip") as archive:
        return [archive.read(path) for path in truth.path], truth


def thumbnails(files):
    return [thumbnails_of(size_and_grey(data, DECODED_SIDE)[1]) for data in files]


def clusters_of(each):
    image = np.repeat(np.arange(len(each)), [len(found) for found in each])
    squares, labelled = np.concatenate(each), np.ones(len(each), bool)
    copies = find_copies(squares, image)
    linked = separate_scenes(squares, image, copies.pairs, copies.similarity, labelled)
    return link(len(each), [], linked.pairs)


def ours(paths):
    files = [path.read_bytes() for path in paths]
    same = pd.factorize(np.array([hashlib.sha256(data).hexdigest() for data in files]))[0]
    return link(len(files), [same, clusters_of(thumbnails(files))])


def image_hash(paths, distance):
    import imagehash

    bits = np.array([imagehash.phash(Image.open(path)).hash.ravel() for path in paths], float)
    apart = bits @ (1 - bits).T
    return link(len(paths), [], np.argwhere(apart + apart.T <= distance))


def clean_vision(paths):
    from cleanvision import Imagelab

    kinds, number = (
        ("exact_duplicates", "near_duplicates"),
        {str(p): n for n, p in enumerate(paths)},
    )
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        lab = Imagelab(filepaths=list(number), verbose=False)
        lab.find_issues({kind: {} for kind in kinds}, n_jobs=1, verbose=False)
    sets = [found for kind in kinds for found in lab.info[kind]["sets"]]
    pairs = [(number[found[0]], number[path]) for found in sets for path in found]
    return link(len(paths), [], np.array(pairs, int).reshape(-1, 2))


TOOLS = {
    "labelfold": ours,
    "CleanVision": clean_vision,
    "ImageHash, pHash at distance 0": lambda paths: image_hash(paths, 0),
    "ImageHash, pHash at distance 10": lambda paths: image_hash(paths, 10),
}


def pairs_within(*keys):
    sizes = np.unique(np.column_stack(keys), axis=0, return_counts=True)[1]
    return (sizes * (sizes - 1) // 2).sum()


def precision_and_recall(found, truth):
    if not pairs_within(found):
        return "none found"
    # Where names tell of no copies, only the reviewed truth has any to find.
    wanted = truth.cluster if pairs_within(truth.cluster) else truth.reviewed
    precision = pairs_within(found, truth.reviewed) / pairs_within(found)
    return f"{100 * precision:.1f} / {100 * pairs_within(found, wanted) / pairs_within(wanted):.1f}"


def cpu_timed(work, *arguments):
    started = time.process_time()
    result = work(*arguments)
    return time.process_time() - started, result


def beside_others(sets, tools=TOOLS):
    rows, speeds = {tool: {"tool": tool} for tool in tools}, {tool: [] for tool in tools}
    for name, (files, truth) in sets.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.jpg") for number in range(len(files))]
            for path, data in zip(paths, files, strict=True):
                path.write_bytes(data)
            for tool, find in tools.items():
                rows[tool][name] = precision_and_recall(find(paths), truth)
            # In turns, so that a slow moment of the machine falls on all tools alike.
            turns = [
                [cpu_timed(find, paths)[0] for find in tools.values()] for _ in few(range(TURNS))
            ]
            for tool, seconds in zip(tools, np.median(turns, axis=0), strict=True):
                speeds[tool].append(f"{len(files) / seconds:.0f}")
    table = [row | {"images a CPU second": ", ".join(speeds[tool])} for tool, row in rows.items()]
    show("Pair precision / recall in %, after clustering", table)


def made_copies(sets, count=100):
    """Each kind is searched alone, so that no copy is found by way of another kind."""
    rows = {change: {"copy": change} for change in CHANGES}
    for name, (files, truth) in sets.items():
        unrelated = [files[row] for row in truth.drop_duplicates("reviewed").index]
        originals = thumbnails(unrelated)
        pictures = [Image.open(io.BytesIO(data)).convert("RGB") for data in unrelated[:count]]
        for change, make in few(CHANGES.items()):
            found = clusters_of(originals + thumbnails(jpeg(make(p)) for p in pictures))
            rows[change][name] = f"{np.mean(found[: len(pictures)] == found[len(unrelated) :]):.0%}"
    show(f"Made copies of {count} images that were found", rows.values())


def fixed_camera(count=30):
    """Each kind of copy is made of other pictures, and all are searched together."""
    files, _ = load("chess")
    each, pictures = thumbnails(files), [Image.open(io.BytesIO(data)) for data in files]
    sizes = np.bincount(clusters_of(each))
    changes = few(CHANGES)
    makers = [CHANGES[change] for change in changes for _ in range(count)]
    found = clusters_of(each + thumbnails(jpeg(make(pictures[n])) for n, make in enumerate(makers)))
    joined = (found[: len(makers)] == found[len(files) :]).reshape(-1, count).mean(axis=1)
    rows = [{"copy": c, "found": f"{share:.0%}"} for c, share in zip(changes, joined, strict=True)]
    show(f"chess: {len(sizes)} clusters, the largest of {sizes.max()}. Made copies", rows)


def blends(sets, count):
    """Many unlike pictures from few: each is a blend of three, flipped at random."""
    rng = np.random.default_rng(0)
    real = np.array([t[0] for files, _ in sets.values() for t in thumbnails(files) if len(t)])
    real = np.concatenate([real, real[:, ::-1], real[:, :, ::-1], real.swapaxes(1, 2)])
    for _ in range(count):
        parts = real[rng.integers(len(real), size=3)]
        yield parts.mean(axis=0).astype(np.uint8)


def drawn(count, form):
    """Files of random texture, a tenth of them mirrored copies; or of one form, filled in."""
    rng = np.random.default_rng(0)
    template, files = rng.integers(256, size=(32, 32), dtype=np.uint8), []
    for number in range(count):
        if form:
            cells = np.where(rng.random((32, 32)) < 0.02, 0, template)
        elif number % 10 == 9:
            cells = cells[:, ::-1]
        else:
            cells = rng.integers(256, size=(32, 32), dtype=np.uint8)
        files.append(jpeg(Image.fromarray(cells).resize((256, 256), SMOOTH)))
    return files


def scaling():
    counts = few_images(500), few_images(5000)
    rows = []
    for name, form in few({"textures": False, "one form": True}.items()):
        files = drawn(counts[1], form)
        short, long = (
            cpu_timed(lambda f: clusters_of(thumbnails(f)), files[:n])[0] for n in counts
        )
        times = {f"{counts[0]:,}": f"{short:.1f}", f"{counts[1]:,}": f"{long:.1f}"}
        rows.append({"images": name} | times | {"ratio": f"{long / short:.1f}"})
    show("CPU seconds from files to clusters", rows)


def search_alone(sets, counts=(10_000, 100_000), planted=500):
    """The last descriptors are of cropped and of rotated copies of the first."""
    rows = []
    planted = few_images(planted)
    for count in map(few_rows, few(counts)):
        pictures = np.fromiter(blends(sets, count), np.dtype((np.uint8, (64, 64))), count)
        for number in range(planted):
            make = CHANGES["rotated by 10°" if number % 2 else "cropped by 5% a side"]
            copy = make(Image.fromarray(pictures[number]).resize((256, 256), SMOOTH))
            pictures[count - planted + number] = copy.resize((64, 64))
        descriptors, every = describe(pictures), np.arange(count)
        del pictures
        seconds, found = cpu_timed(lambda d, n: Index(d).nearby_pairs(n, n), descriptors, every)
        hits = found[abs(found["one"] - found["other"]) == count - planted]
        proposed = len(np.unique(np.minimum(hits["one"], hits["other"]))) / planted
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        rows.append(
            {
                "descriptors": f"{count:,}",
                "CPU seconds": f"{seconds:.1f}",
                "the process's peak, GB": f"{peak:.2f}",
                "planted copies proposed": f"{proposed:.1%}",
            }
        )
    show("The search for candidates alone", rows)


def main():
    sets = {name: load(name) for name in few(SETS)}
    with skip_if_absent():
        beside_others(sets)
    made_copies(sets)
    fixed_camera()
    scaling()
    search_alone(sets)
