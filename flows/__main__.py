import sys
from pathlib import Path

if __name__ == "__main__":
    # `python -m` puts the working folder first, where a user's tasks.py would hide our package.
    if sys.path[0] == str(Path.cwd()):
        sys.path[0] = str(Path(__file__).parents[1])
    from flows.cli import main

    main()
