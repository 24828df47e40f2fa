"""The reuse key of each step: all that could make its result another."""

import fnmatch
import os
import re
import shutil
from collections.abc import Iterable, Mapping

from guidegen.evidence.record import WheelSource
from guidegen.host.model import Host
from guidegen.plan.model import Part, Plan, Step, digest
from guidegen.shell.shell import Shell
from guidegen.workspace.files import Folder
from guidegen.workspace.runs import RUN_NAME, RUN_VARIABLE


def names_like(*patterns: str) -> re.Pattern[str]:
    """Each argument is shell patterns with spaces between them."""
    return re.compile("|".join(map(fnmatch.translate, " ".join(patterns).split())))


# These tell where, by whom, and in which terminal, job or test, guidegen was started.
_CANT_MATTER = names_like(
    "PWD OLDPWD _ SHLVL TERM COLORTERM COLUMNS LINES TMUX* STY WINDOWID XDG_SESSION_* SSH_* SLURM_* SLURMD_*",
    f"HOME PYTEST_CURRENT_TEST {RUN_VARIABLE}",
)


def step_text(step: Step) -> str:
    return "\n".join([step.commands, *(file.text for file in step.files)])


def _deciding(variables: Mapping[str, str], ports: Iterable[str], text: str) -> dict[str, str]:
    """All but the ports and those that can't matter, unless `text` names them."""
    deciding = {}
    for name, value in variables.items():
        matters = name not in ports and not _CANT_MATTER.match(name)
        if matters or (name not in ("PWD", "OLDPWD", "_") and re.search(rf"\b{re.escape(name)}\b", text)):
            deciding[name] = value
    return deciding


class Keys:
    def __init__(
        self,
        plan: Plan,
        part: Part,
        host: Host,
        wheels: WheelSource,
        environment: Mapping[str, str],
        scratch: Mapping[str, str] | None,
    ) -> None:
        """`scratch` has the variables that lead to the run's own home, or is None if it has the real one."""
        self._scratch = scratch or {}
        self._ports = plan.ports
        self.to_come = sum(bool(step.outputs) for step in part.steps)
        """How many steps will still want a key."""
        self._last = ""
        self._environment = environment
        python = shutil.which("python3", path=environment.get("PATH"))
        python = python and os.path.realpath(python)
        earlier = [step.action for step in plan.parts[0].steps] if any(s.carry for s in part.steps) else []
        self._chain = digest(
            [host.architecture, host.processor, wheels.digest, wheels.candidate, python, earlier]
        )
        if scratch is None:  # what lay in the real home may have gone into the result
            self._chain = digest([self._chain, "unconfined"])
        self.setting = ""
        """The last key, less its own step and the folder: all that a step with other pins has in common."""

    def add(self, step: Step, inputs: Mapping[str, str], shell: Shell) -> None:
        """Take in the step that is about to run. `inputs` has the digest of each of its inputs."""
        if not self.to_come:
            return
        earlier, self._chain = self._chain, digest([self._chain, step.action, inputs])
        if not step.outputs:
            return
        self.to_come -= 1
        state = shell.snapshot()
        # Bash hands on variables that it can't hold, such as a name with a dot.
        variables = _deciding({**self._environment, **state.declarations}, self._ports, step_text(step))
        for name, value in self._scratch.items():
            if state.values.get(name) == value:
                variables.pop(name, None)
        shell_holds = re.sub(RUN_NAME, "", repr([state.folder, state.functions, sorted(variables.items())]))
        self.setting = digest([earlier, inputs, shell_holds])
        measure = {name: measure.matches for name, measure in step.measure.items()}
        self._last = digest([self._chain, shell_holds, step.checks, measure])[:32]

    def key(self, folder: Folder) -> str:
        """Of the step that was added last, which has `outputs`, with what lies in the folder now."""
        return digest([self._last, folder.digest()])[:32]
