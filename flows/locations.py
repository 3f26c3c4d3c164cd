"""Where things lie unless the user says otherwise."""

from pathlib import Path

from tasks.paths import resolve


def output_folder(config: object, out: str | Path | None) -> str:
    beside = Path(config).expanduser().parent if isinstance(config, str | Path) else Path()
    return resolve(str(beside / "output" if out is None else out))


def example_settings() -> Path:
    package = Path(__file__).parent
    # A wheel carries config/ and data/ inside the package; a checkout has them beside it.
    root = package / "bundled" if (package / "bundled").is_dir() else package.parent
    return root / "config" / "example.toml"
