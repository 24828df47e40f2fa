"""What a step's shell gets, what of that is in the reuse key, and what the run borrows from the caller."""

import fnmatch
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from guidegen.bash.names import names_in
from guidegen.evidence.record import Borrowed, WheelSource
from guidegen.plan.model import Part, Plan, Step, names_used
from guidegen.run.settings import Settings
from guidegen.workspace.pip import insist_on, local_sources, wheel_source
from guidegen.workspace.runs import RUN_VARIABLE, RunFolder


def _like(*patterns: str) -> re.Pattern[str]:
    """Each argument is shell patterns with spaces between them."""
    return re.compile("|".join(map(fnmatch.translate, " ".join(patterns).split())))


_EVERYONE_HAS = "PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LC_*"
# These tell where, and in which terminal, job or test, guidegen was started.
_CANT_MATTER = _like(
    "PWD OLDPWD _ SHLVL TERM COLORTERM COLUMNS LINES TMUX* STY WINDOWID XDG_SESSION_* SSH_* SLURM_* SLURMD_*",
    f"PYTEST_CURRENT_TEST {RUN_VARIABLE}",
)
# These bring code into a program that never names them.
_INJECTING = _like(
    "PYTHONPATH PYTHONHOME PYTHONUSERBASE VIRTUAL_ENV CONDA_PREFIX BASH_ENV BASH_FUNC_* SHELLOPTS BASHOPTS",
    "CDPATH LD_PRELOAD LD_AUDIT LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH",
    "PKG_CONFIG_PATH CMAKE_PREFIX_PATH NODE_PATH NODE_OPTIONS PERL5LIB RUBYLIB CLASSPATH",
)
# git sets these for its hooks, and they would lead a step to the project's own repository.
_REPOSITORY = _like("GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_PREFIX")
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin")


def step_text(step: Step) -> str:
    return "\n".join([step.commands, *(file.text for file in step.files)])


def _declared(plan: Plan) -> list[str]:
    return [*plan.secrets, *plan.ports, *(name for s in plan.steps if s.needs for name in s.needs.env)]


@dataclass(frozen=True)
class RunEnvironment:
    plan: Plan
    inherited: Mapping[str, str]
    """From the caller, and from the settings."""
    added: Mapping[str, str]
    """For this run alone."""
    wheel_source: WheelSource
    own: Mapping[str, str]
    """The part of `inherited` that is the caller's, as the caller has it."""

    @classmethod
    def of(cls, plan: Plan, settings: Settings, run: RunFolder, ports: Mapping[str, str]) -> "RunEnvironment":
        given = {*settings.environment, *(["PIP_FIND_LINKS"] if settings.wheels else [])}
        listed = _like(_EVERYONE_HAS, *_declared(plan), *plan.allowed, *given)
        inherited = {
            name: value
            for name, value in settings.shell_environment().items()
            if (listed.match(name) or not plan.clean) and not _REPOSITORY.match(name)
        }
        added = {**ports, RUN_VARIABLE: str(run.path), "GIT_CEILING_DIRECTORIES": str(run.path.parent)}
        if settings.wheels:
            added |= insist_on(settings.wheels, plan, inherited, run.path / "constraints.txt")
        own = {name: value for name, value in inherited.items() if name not in given}
        own |= {name: value for name in given - {*settings.environment} if (value := os.environ.get(name))}
        if "PIP_CONFIG_FILE" in given:
            own["PIP_CONFIG_FILE"] = inherited["PIP_CONFIG_FILE"]
        return cls(plan, inherited, added, wheel_source(plan, inherited), own)

    @property
    def variables(self) -> dict[str, str]:
        return {**self.inherited, **self.added}

    def borrowed(self, steps: Iterable[Step], programs: Iterable[str]) -> tuple[Borrowed, ...]:
        """By the steps that ran. `programs` are those of `private_programs` that they did find there."""
        ran = list(steps)
        text = "\n".join(map(step_text, ran))
        variables = {name for name, value in self.own.items() if value and _INJECTING.match(name)}
        variables |= set(self._read(ran, text))
        found = [Borrowed(kind="variable", name=name) for name in sorted(variables - {*_declared(self.plan)})]
        found += [Borrowed(kind="program", name=Path(name).name) for name in sorted(set(programs))]
        if re.search(r"\bpip[\d.]*\s", text):
            found += [Borrowed(kind="packages", name=name) for name in local_sources(self.own)]
        return tuple(found) if ran else ()

    def _read(self, steps: list[Step], text: str) -> Iterator[str]:
        common = _like(_EVERYONE_HAS, *self.added, "PWD OLDPWD _ SHLVL")
        named = {word for word in self.own.keys() & re.findall(r"\w+", text) if not common.match(word)}
        if named:  # seldom, and so most runs never load the parser
            ran = replace(self.plan, parts=(Part(tuple(steps)),))
            in_python = re.findall(r"""(?:environ(?:\[|\.get\()|getenv\()["'](\w+)""", text)
            yield from named & {*names_used(ran).variables, *in_python}

    def private_programs(self, steps: Iterable[Step]) -> dict[str, dict[str, str]]:
        """By step's id, the programs that it calls and that the caller has outside the system's folders."""
        folders = [f for f in self.own.get("PATH", "").split(os.pathsep) if f.startswith("/")]
        private = [Path(folder) for folder in folders if os.path.normpath(folder) not in _SYSTEM_FOLDERS]
        names = {entry.name for folder in private for entry in folder.glob("*")}
        names -= set(self.plan.needs.commands)
        found = {}
        for step in (step for step in steps if step.kind in ("run", "serve", "session")):
            words = set(re.findall(r"[\w./+-]+", step.source))
            paths = {word for word in words if word.startswith("/") and os.access(word, os.X_OK)}
            if (names & words) or paths:
                places = {
                    name: shutil.which(name, path=os.pathsep.join(folders))
                    for name in (names | paths)
                    & names_in(step.commands if step.kind == "session" else step.source).commands
                }
                found[step.id] = {
                    name: place
                    for name, place in places.items()
                    if place and str(Path(place).parent) not in _SYSTEM_FOLDERS
                }
        return found


def deciding(variables: Mapping[str, str], ports: Iterable[str], text: str) -> dict[str, str]:
    """For a reuse key: all but the ports and those that can't matter, unless `text` names them."""
    return {
        name: value
        for name, value in variables.items()
        if not (name in ports or _CANT_MATTER.match(name))
        or (name not in ("PWD", "OLDPWD", "_") and re.search(rf"\b{re.escape(name)}\b", text))
    }
