"""Hold a step's `needs` to this host, and share the host's memory and GPUs between plans."""

import math
import shlex
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path

from guidegen.evidence.record import Unmet, needs_words
from guidegen.host.imitation import LOADER_VARIABLES, imitation_in
from guidegen.host.model import Host, lacking, suitable_gpus, visibility
from guidegen.plan.model import Plan
from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import format_size
from guidegen.run.context import Context
from guidegen.shell.shell import Shell
from guidegen.workspace.leases import lease_gpus


class Lacking(Exception):
    """The step is skipped. The message follows the step's name: "needs ..."."""

    def __init__(self, *unmet: Unmet, message: str = "") -> None:
        super().__init__(message or needs_words(unmet))
        self.unmet = unmet


def require(needs: Needs, host: Host, max_download: int, shell: Shell) -> None:
    """Variables and programs are looked for in the live shell, where an earlier step may have put them."""
    missing = []
    if needs.download > max_download:
        missing.append(
            Unmet(kind="download", wanted=format_size(needs.download), had=format_size(max_download))
        )
    for name in needs.env:
        if not shell.expand(f"${{{name}:+set}}"):
            missing.append(Unmet(kind="variable", wanted=name))
    for name in needs.commands:
        if shell.evaluate(f'"$(command -v -- {shlex.quote(name)})"') == [""]:
            missing.append(Unmet(kind="program", wanted=name))
    if hardware := lacking(needs, host):
        missing.append(Unmet(kind="hardware", wanted=hardware[0], had=hardware[1]))
    if missing:
        raise Lacking(*missing)


def require_disk(needs: Needs, folder: Path) -> None:
    """Apart from the rest, since a step that is reused needs no space."""
    if needs.disk and (free := shutil.disk_usage(folder).free) < needs.disk:
        raise Lacking(Unmet(kind="disk", wanted=format_size(needs.disk), had=format_size(free)))


def take_gpus(needs: Needs, context: Context, shell: Shell) -> None:
    """Once, and only now, so that builds go side by side: enough for each step that this host can run."""
    if context.has_gpus or not needs.gpu_count:
        return
    if imitation := imitation_in({name: shell.expand(f"${{{name}-}}") for name in LOADER_VARIABLES}):
        raise Lacking(Unmet(kind="hardware", wanted="a real GPU", had=f"a shell in which {imitation}"))
    for step in context.part.steps:
        if step.needs and step.needs.gpu_count and not lacking(step.needs, context.host):
            needs |= step.needs
    suitable = suitable_gpus(needs, context.host)
    if len(suitable) < needs.gpu_count:
        raise Lacking(message="needs GPUs that serve every step of the plan; this host's are of mixed kinds")
    taken = lease_gpus(suitable, needs.gpu_count, context.held, shell.idle)
    shell.export(visibility(taken, context.host))
    context.has_gpus = True


def needs_reached(plan: Plan, max_download: float, memory: float = math.inf) -> list[Needs]:
    """Those of the steps before the first that is too large. It is skipped, with all after it."""
    reached = []
    for step in plan.steps:
        if not step.needs:
            continue
        if step.needs.download > max_download or step.needs.memory > memory:
            break
        reached.append(step.needs)
    return reached


class PlanQueue:
    """Hands out plans so that those which run side by side fit the host's memory together."""

    def __init__(self, plans: Sequence[Plan], memory: int, max_download: float = math.inf) -> None:
        self._memory = []
        for plan in plans:
            reached = needs_reached(plan, max_download, memory)
            self._memory.append(max((needs.memory for needs in reached), default=0))
        self._waiting = list(range(len(plans)))
        self._free = memory
        self._changed = threading.Condition()

    def take(self) -> int | None:
        """The index of the first plan that fits, waiting until one does; None when none is left."""
        with self._changed:
            while self._waiting:
                for index in self._waiting:
                    if self._memory[index] <= self._free:
                        self._waiting.remove(index)
                        self._free -= self._memory[index]
                        return index
                self._changed.wait()
            return None

    def release(self, index: int) -> None:
        with self._changed:
            self._free += self._memory[index]
            self._changed.notify_all()
