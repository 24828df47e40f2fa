"""The command line. Each command's module is imported only when that command runs."""

import atexit
import gc
import importlib
from typing import Any

import click

from guidegen import __version__
from guidegen.cli import terminal
from guidegen.errors import BadInput, CannotConfine

COMMANDS = {
    "init": "Start a project, or join the MkDocs site that is here.",
    "import": "Print a Markdown guide as a recipe.",
    "check": "Validate recipes without running them.",
    "script": "Print a plan as one standalone bash script.",
    "verify": "Run plans and record the evidence.",
    "status": "Show each plan's status, from the evidence.",
    "render": "Write the guide's pages.",
    "explain": "Explain a log.",
    "doctor": "Check this host and an environment against a release.",
    "audit": "Check the steps that can't run here against the real tools.",
    "checklist": "Say whether a release can ship with its guide.",
    "bisect": "Find the first version of a package at which a plan fails.",
    "report": "Turn a plan's failure into a bug report that reproduces it.",
    "bundle": "Build a plan here and run it on another host.",
    "gpu": "Check this host, and run the most telling plans on its GPUs.",
    "collect": "Add what `gpu` wrote on another host to the evidence.",
    "lock": "Write the version of every package of a release to its lock.",
    "matrix": "Print the plans as a GitHub Actions job matrix.",
    "probe": "Show this host as guidegen sees it.",
    "cache": "Show or free the space that runs use.",
}
# These modules hold several commands, each as `NAME_command`. Any other is `command` in a module of its name.
_GROUPS = {
    "authoring": ("init", "import", "check", "script"),
    "hosts": ("probe", "doctor", "matrix"),
    "lend": ("gpu", "collect"),
    "triage": ("bisect", "report"),
}


class _LazyGroup(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        # Start-up makes many objects and little garbage; collecting early, or at exit, only costs time.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = cmd_name, "command"
        for group, members in _GROUPS.items():
            if cmd_name in members:
                module, name = group, f"{cmd_name}_command"
        command: click.Command = getattr(importlib.import_module(f"guidegen.cli.{module}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BadInput as error:
            terminal.echo(str(error), err=True)
            ctx.exit(2)
        except CannotConfine as error:
            terminal.echo(str(error), err=True)
            ctx.exit(3)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="guidegen")
def main() -> None:
    """Write a model guide from YAML recipes, and run the very commands that it shows.

    Exit status: 0 all is well; 1 a failure, finding or blocker; 2 bad input; 3 nothing could run here.
    """
