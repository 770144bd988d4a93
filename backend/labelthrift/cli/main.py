"""The entry point: a user's mistake ends in a message and exit code 2."""

import sys

import typer

from labelthrift.cli import doctor, offline, projects, results, servers, shipping
from labelthrift.cli.option_flags import CommandWithSwitches
from labelthrift.core.errors import LabelthriftError

app = typer.Typer(
    help="Order a Label Studio project by what each task teaches per second of annotation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, such as tokens
)
for command in (
    servers.demo,
    servers.serve,
    servers.worker,
    projects.connect,
    projects.split,
    projects.configure,
    projects.status,
    doctor.doctor,
    shipping.export_model,
    shipping.train,
    shipping.evaluate,
    results.audit,
    results.predict,
    results.report,
    projects.disconnect,
    offline.simulate,
    offline.cost,
):
    has_options = command in (projects.connect, projects.split, projects.configure)
    app.command(cls=CommandWithSwitches if has_options else None)(command)


def main() -> None:
    """Run the command, and print an error of ours as a message without a traceback."""
    try:
        if sys.platform == "win32":
            raise LabelthriftError(
                "labelthrift runs on Linux and macOS. On Windows, run it in WSL (`wsl --install`), "
                "or in Docker as docs/operations.md describes."
            )
        app(prog_name="labelthrift")
    except LabelthriftError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
