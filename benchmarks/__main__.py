import sys
from importlib import import_module

NAMES = (
    "cutoffs",
    "defaults",
    "reading",
    "copies",
    "folds",
    "box_folds",
    "boxes",
    "labels",
    "everyday",
    "review",
    "votes",
    "training",
    "embeddings",
    "text",
    "startup",
    "second_run",
    "scale",
    "growth",
    "kills",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        if name not in NAMES:
            sys.exit(f"Unknown benchmark {name!r}. There are: {', '.join(NAMES)}.")
        print(f"\n## {name}", flush=True)
        import_module(f"benchmarks.{name}").main()
