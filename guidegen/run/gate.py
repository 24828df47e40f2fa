"""Why a step can't run here."""

import shlex
import shutil
from pathlib import Path

from guidegen.host.model import Host, lacking
from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import format_size
from guidegen.shell.shell import Shell


class Lacking(Exception):
    """The step is skipped. The message follows the step's name: "needs ..."."""


def require(needs: Needs, host: Host, max_download: int, shell: Shell) -> None:
    """Variables and programs are looked for in the live shell, where an earlier step may have put them."""
    missing = []
    if needs.download > max_download:
        size = format_size(needs.download)
        missing.append(f"a download of {size}, and --max-download is {format_size(max_download)}")
    for name in needs.env:
        if not shell.expand(f"${{{name}:+set}}"):
            missing.append(f"the variable {name}, which is not set")
    for name in needs.commands:
        if shell.evaluate(f'"$(command -v -- {shlex.quote(name)})"') == [""]:
            missing.append(f"the command {name}, which is not on PATH")
    if hardware := lacking(needs, host):
        missing.append(hardware)
    if missing:
        raise Lacking("needs " + "; and ".join(missing))


def require_disk(needs: Needs, folder: Path) -> None:
    """Apart from the rest, since a step that is reused needs no space."""
    if needs.disk and (free := shutil.disk_usage(folder).free) < needs.disk:
        raise Lacking(f"needs {format_size(needs.disk)} of disk; {format_size(free)} is free")
