import os
import sys
import traceback
from argparse import ArgumentParser
from importlib import import_module

from benchmarks import sizes
from benchmarks.skipping import skip_if_absent

NAMES = (
    "cutoffs",
    "defaults",
    "reading",
    "frames",
    "copies",
    "folds",
    "box_folds",
    "space",
    "boxes",
    "labels",
    "several_labels",
    "everyday",
    "review",
    "small_projects",
    "every_row",
    "votes",
    "confidences",
    "training",
    "embeddings",
    "text",
    "text_training",
    "speed",
    "startup",
    "second_run",
    "scale",
    "growth",
    "kills",
)


def cpu_seconds():
    used = os.times()
    return used.user + used.system + used.children_user + used.children_system


def succeeds(name):
    print(f"\n## {name}", flush=True)
    started = cpu_seconds()
    try:
        with skip_if_absent():
            import_module(f"benchmarks.{name}").main()
    except Exception:
        traceback.print_exc()
        return False
    print(f"\n{name} took {cpu_seconds() - started:.0f} CPU seconds.", flush=True)
    return True


def main():
    parser = ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that each works")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in NAMES:
            sys.exit(f"Unknown benchmark {name!r}. There are: {', '.join(NAMES)}.")
    sizes.quick = arguments.quick
    if arguments.quick:
        os.environ["HF_HUB_OFFLINE"] = "1"
    failed = [name for name in arguments.names or NAMES if not succeeds(name)]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
