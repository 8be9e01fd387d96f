"""The `promptgauge` command."""

import io
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from promptgauge.cli.output import BAD_INPUT, say
from promptgauge.core.errors import InputError, ProviderError
from promptgauge.core.install import explaining_missing_packages

if TYPE_CHECKING:
    import typer

COMMANDS = (
    "dashboard",
    "record",
    "count",
    "fit",
    "diff",
    "check",
    "run",
    "tools",
    "documents",
    "plan",
    "usage",
    "collect",
    "calibrate",
    "models",
    "stream",
)

_HELP = """Count, fit and price LLM prompts offline, the way the provider counts them.

With no command, opens the dashboard. Exit status: 0 fine; 1 over a limit or a budget, a failed check, or drift;
2 bad input."""


def build(names: tuple[str, ...] = COMMANDS) -> "typer.Typer":
    """Build the command with these subcommands."""
    import typer  # here, so that an install without it can say so

    app = typer.Typer(help=_HELP, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(lambda: None)  # keeps a lone command a subcommand
    for name in names:
        commands = import_module(f"promptgauge.cli.{name}").app
        is_group = len(commands.registered_commands) > 1 or commands.registered_groups or commands.registered_callback
        if is_group:
            app.add_typer(commands, name=name)
        else:
            app.command(name)(commands.registered_commands[0].callback)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input ends in a message and status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or (arguments[0].startswith("--") and arguments[0] != "--help"):
        arguments = ["dashboard", *arguments]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's default encoding may lack the user's characters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with explaining_missing_packages():
            # Importing only the command that was asked for keeps `count` quick.
            build((arguments[0],) if arguments[0] in COMMANDS else COMMANDS)(arguments, prog_name="promptgauge")
    except (InputError, ProviderError) as error:
        say(f"Error: {error}")
        sys.exit(BAD_INPUT)
