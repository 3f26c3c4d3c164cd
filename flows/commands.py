"""The commands. Heavy libraries are imported by the commands that need them."""

import json as json_module
from contextlib import nullcontext
from importlib import metadata
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from flows import interrupts, terminal
from tasks import progress
from tasks.problems import DataError, SettingsError, counted

app = App(
    name="labelfold",
    help="Pseudo-labels with a measured error rate, and balanced folds that don't leak.\n\n"
    "With no command, runs the bundled example into ./output.",
    version=lambda: metadata.version("labelfold"),
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


@app.default
def example() -> None:
    from flows.locations import example_settings

    run(example_settings(), out="output")
    terminal.say(
        "\nThat was the bundled example. To start on your own data:\n"
        "  labelfold init FOLDER               guess the settings from the files there\n"
        "  labelfold check FOLDER/pipeline.toml\n"
        "  labelfold run FOLDER/pipeline.toml"
    )


@app.command(sort_key=0)
def init(folder: Path, /) -> None:
    """Look at the files in a folder, ask what they don't tell, and write a pipeline.toml."""
    from flows.asking import start

    start(folder)


@app.command(sort_key=1)
def check(config: Path, /) -> None:
    """Check the settings and inputs, and say what was understood. Writes nothing."""
    from tasks.settings.loading import load_settings

    settings = load_settings(config)
    from flows import inspecting

    with terminal.progress_shown("check"):
        findings = inspecting.check(settings)
    for line in findings.understood:
        terminal.say(line)
    terminal.show_warnings(findings.warnings)
    findings.problems.raise_any()
    terminal.say("\nNo problems found.")


@app.command(sort_key=2)
def run(
    config: Path,
    /,
    *,
    out: str | None = None,
    no_tracking: bool = False,
    force: bool = False,
    rebalance: bool = False,
) -> None:
    """Run the pipeline.

    Parameters
    ----------
    config
        The settings file.
    out
        Output folder or s3:// address. By default, output/ beside the settings file.
    no_tracking
        Run the same stages and guards without Prefect.
    force
        Recompute every stage.
    rebalance
        Allocate the folds afresh, instead of keeping each row's.
    """
    from flows.locations import output_folder
    from tasks.settings.loading import load_settings
    from tasks.summary import Summary

    settings = load_settings(config)
    folder = output_folder(config, out)
    with terminal.progress_shown("start", log_every_step=True):
        if no_tracking:
            from flows.untracked import prepare_untracked

            finished = prepare_untracked(settings, folder, force, rebalance)
        else:
            from flows import server

            if not server.configured_server():
                progress.begin("start Prefect's temporary server (--no-tracking skips it)")
                server.start_temporary_server()
            from flows import tracked

            finished = tracked.prepare(str(config.absolute()), folder, force, rebalance)
    terminal.show_run(Summary.model_validate(finished.summary), finished.path)


@app.command(sort_key=2.5)
def review(
    config: Path,
    /,
    *,
    out: str | None = None,
    port: int | None = None,
    no_browser: bool = False,
    no_tracking: bool = False,
) -> None:
    """Check the latest run's labels by hand, in the browser.

    Parameters
    ----------
    config
        The settings file.
    out
        Output folder or s3:// address. By default, output/ beside the settings file.
    port
        Port on this machine. By default 4280 if free.
    no_browser
        Only print the address.
    no_tracking
        Changes nothing, since the page never uses Prefect. It lets you reuse the line of `run`.
    """
    from flows import reviewing
    from flows.locations import output_folder

    folder = output_folder(config, out)
    reviewing.review(config.expanduser().absolute(), folder, port, open_browser=not no_browser)


@app.command(sort_key=3)
def audit(config: Path, /, *, column: str, json: bool = False) -> None:
    """Report the leaks and the balance of a fold column that you already have.

    Parameters
    ----------
    config
        The settings file.
    column
        The labelled table's fold column.
    json
        Print the findings as JSON.
    """
    from flows import inspecting
    from tasks.settings.loading import load_settings

    with terminal.progress_shown("audit"):
        result = inspecting.audit(load_settings(config), column)
    if json:
        print(json_module.dumps(result.model_dump(exclude={"notices"}), indent=1))
    else:
        terminal.show_audit(result)
    if result.leaks:
        raise DataError(f"Column {column!r} leaks. `labelfold run` makes folds that don't.")


@app.command(sort_key=3.5)
def export(
    config: Path,
    /,
    *,
    format: str,
    to: Path,
    out: str | None = None,
    copy: Annotated[bool | None, Parameter(negative="--no-copy")] = None,
) -> None:
    """Write the latest run for a trainer or a labelling tool.

    Parameters
    ----------
    config
        The settings file.
    format
        folders (images in classes), yolo or coco (boxes), or label-studio.
    to
        A new or empty folder.
    out
        Output folder or s3:// address. By default, output/ beside the settings file.
    copy
        By default the folds link to one copy of each image in the export. --copy puts real files
        in every fold. --no-copy links to your own files, which a trainer can then change.
    """
    from flows.locations import output_folder
    from tasks.kinds import exports

    destination = to.expanduser().absolute()
    with terminal.progress_shown("export"):
        message = exports.export(output_folder(config, out), format, destination, copy)
    terminal.say(message)


@app.command(sort_key=4)
def serve(config: Path, /, *, out: str | None = None, port: int | None = None) -> None:
    """Run on the settings' schedule, with the Prefect UI, until stopped.

    Parameters
    ----------
    config
        The settings file.
    out
        Output folder or s3:// address. By default, output/ beside the settings file.
    port
        Port for the server that starts when PREFECT_API_URL is not set. By default 4200 if free.
    """
    from flows.locations import output_folder
    from tasks.settings.loading import load_settings

    schedule = load_settings(config).schedule
    folder = output_folder(config, out)
    interrupts.take_terminal_signals_as_sigterm()
    from flows import serving

    serving.serve(config.absolute(), folder, schedule, port, terminal.say)


@app.command(sort_key=5)
def prune(config: Path, /, *, out: str | None = None, keep: int = 5, dry_run: bool = False) -> None:
    """Remove old runs and stored stages. The latest run and the kept folds always stay.

    Parameters
    ----------
    config
        The settings file, or the output folder itself.
    out
        Output folder or s3:// address. By default, output/ beside the settings file.
    keep
        How many of the newest runs to keep. By default 5.
    dry_run
        Only say what would be removed.
    """
    from flows.locations import output_folder
    from tasks.output import pruning
    from tasks.output.runs import OutputFolder

    output = OutputFolder(output_folder(config, out or (config if config.is_dir() else None)))
    if keep < 0 or not output.run_paths():
        raise SettingsError(
            "--keep must be 0 or more." if keep < 0 else f"{output.path} holds no runs."
        )
    lock = output.exclusive(lambda: terminal.say("Waiting for a run to finish..."))
    # Taking the lock writes to the folder.
    with nullcontext() if dry_run else lock, terminal.progress_shown("prune"):
        pruned = pruning.prune(output, keep, dry_run)
    terminal.say(
        f"{'Would remove' if dry_run else 'Removed'} {pruned.runs:,} runs and {pruned.files:,} "
        f"stored files: {pruned.size / 1e6:,.1f} MB."
    )
    if pruned.foreign_files:
        terminal.say(
            f"Left in those runs: {counted(pruned.foreign_files, 'file')} added or edited since."
        )
