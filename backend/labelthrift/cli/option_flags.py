"""A flag for each project option."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import Parameter, signature
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from labelthrift.core.errors import flag_of
from labelthrift.core.selections import AUTO, NONE
from labelthrift.labelstudio.layout import UnreadFile
from labelthrift.options import OPTIONS, Option

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

TextKey = Annotated[str | None, typer.Option(help="The field or column that holds the text.")]
_SWITCHES = {flag_of(name) for name, option in OPTIONS.items() if option.kind == "switch"}
_SWITCHED_OFF = {f"--no-{flag[2:]}": f"{flag}=off" for flag in _SWITCHES}


def with_option_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a flag for each option. It gets the ones that were used as `changes`."""

    @wraps(command)
    def run(**values: Any) -> None:
        given = {name: values.pop(name) for name in OPTIONS}
        changes = {
            name: _value(name, value) for name, value in given.items() if value not in (None, [])
        }
        command(**values, changes=changes)

    own_parameters = [
        parameter
        for parameter in signature(command).parameters.values()
        if parameter.name != "changes"
    ]
    parameters = [*own_parameters, *(_flag(name, option) for name, option in OPTIONS.items())]
    # Typer makes the flags from the function's signature and annotations.
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


class CommandWithSwitches(TyperCommand):
    """Reads `--re-check` as `--re-check=on`, and `--no-re-check` as `--re-check=off`.

    Typer has no flag that works both alone and with a value, which `auto` needs.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # A switch has no value if another flag follows it. The added "-" stands in after the last.
        spelled_out = [
            f"{word}=on"
            if word in _SWITCHES and following.startswith("-")
            else _SWITCHED_OFF.get(word, word)
            for word, following in pairwise([*args, "-"])
        ]
        return super().parse_args(ctx, spelled_out)


def _value(name: str, given: Any) -> object:
    """The value of an option's flag. A file's path becomes a file that is read later."""
    if OPTIONS[name].kind != "file" or given.lower() in (AUTO, NONE, ""):
        return given
    from labelthrift.files.uploads import read_upload

    return UnreadFile(Path(given).name, partial(read_upload, name, Path(given)))


def _flag(name: str, option: Option) -> Parameter:
    """Make the parameter from which Typer builds this option's flag and its help."""
    values = {"switch": ["on", "off"], "percent": ["0 to 1"]}.get(option.kind, option.choices)
    text = f"{option.help} ({', '.join([*values, AUTO])})" if values else option.help
    flag = typer.Option(help=text, metavar="", rich_help_panel="Project options; each takes auto")
    kind = list[str] | None if option.kind in ("list", "labels") else str | None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, flag])
