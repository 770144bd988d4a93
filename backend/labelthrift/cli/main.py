"""The entry point: a user's mistake ends in a message and exit code 2."""

import atexit
import gc
import sys
from collections.abc import Iterable
from importlib import import_module

import typer

from labelthrift.core.errors import LabelthriftError

# The module that has each command, in the order of the help.
COMMANDS = {
    "demo": "servers",
    "serve": "servers",
    "worker": "servers",
    "connect": "projects",
    "split": "projects",
    "configure": "projects",
    "status": "projects",
    "doctor": "doctor",
    "export-model": "shipping",
    "train": "shipping",
    "evaluate": "shipping",
    "audit": "results",
    "predict": "results",
    "report": "results",
    "disconnect": "projects",
    "simulate": "offline",
    "cost": "offline",
}
# Python looks for garbage after this many new objects. At its default of 700, that takes a sixth of
# the time of the imports, which leave next to none.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def app_of(names: Iterable[str]) -> typer.Typer:
    """Build the program with only these commands, and import only their modules."""
    from labelthrift.cli.option_flags import CommandWithSwitches

    app = typer.Typer(
        help="Order a Label Studio project by what each task teaches per second of annotation.",
        callback=lambda: None,  # Without one, Typer would not expect a lone command's name.
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they would print local variables, such as tokens
    )
    for name in names:
        module = import_module(f"{__package__}.{COMMANDS[name]}")
        command = getattr(module, name.replace("-", "_"))
        has_options = name in ("connect", "split", "configure")
        app.command(cls=CommandWithSwitches if has_options else None)(command)
    return app


def main() -> None:
    """Run the command, and print an error of ours as a message without a traceback."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # This spares the last collection, of all that was imported.
    try:
        if sys.platform == "win32":
            raise LabelthriftError(
                "labelthrift runs on Linux and macOS. On Windows, run it in WSL (`wsl --install`), "
                "or in Docker as docs/operations.md describes."
            )
        app_of(COMMANDS.keys() & sys.argv[1:2] or COMMANDS)(prog_name="labelthrift")
    except LabelthriftError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
