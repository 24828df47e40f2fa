"""What a step's shell gets, and what the run borrows from the caller."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from guidegen.bash.names import names_in
from guidegen.bash.scan import GUARDED
from guidegen.checks.transcript import Mismatch
from guidegen.errors import Doubt
from guidegen.evidence.record import Borrowed, WheelSource
from guidegen.plan.model import Part, Plan, Step, names_used
from guidegen.run.settings import Settings
from guidegen.shell.secrets import Credentials
from guidegen.workspace.confinement import Confinement, is_a_place
from guidegen.workspace.keys import names_like, step_text
from guidegen.workspace.pip import insist_on, local_sources, wheel_source
from guidegen.workspace.runs import RUN_VARIABLE, RunFolder

_EVERYONE_HAS = "PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LC_*"
# How this host reaches the network and its package sources, and where its toolchains and GPUs are.
_OF_THE_HOST = (
    "*_PROXY *_proxy SSL_* *_SSL_* *_CA_BUNDLE *_CA_CERTS *_CA_CERTS_FILE",
    "PIP_* UV_* NPM_CONFIG_* npm_config_* YARN_* COREPACK_* GOPROXY GOPRIVATE GOSUMDB SLURM_*",
    "HF_ENDPOINT HF_HUB_*_TIMEOUT HF_HUB_OFFLINE HF_HUB_DISABLE_*",
    "PYENV_* ASDF_* MISE_* RUSTUP_* NVM_DIR VOLTA_HOME JAVA_HOME GOROOT DOCKER_HOST DOCKER_CONTEXT",
    "*_VISIBLE_DEVICES GPU_DEVICE_ORDINAL CUDA_DEVICE_ORDER CUDA_HOME ROCM_PATH *_NUM_THREADS LANGUAGE",
)
_OF_BASH = {"PWD", "OLDPWD", "SHLVL", "_", "HOSTNAME", "UID", "OSTYPE"}
_PASS_ON = "GUIDEGEN_PASS_ENV"
_LIBRARIES = "LD_LIBRARY_PATH"
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
_SAYS_UNSET = re.compile(r"(?im)^.*(?:\b(?:un)?set\b|missing|required|KeyError|unbound|variable).*")
# git sets these for its hooks, and they would lead a step to the project's own repository.
_REPOSITORY = names_like(
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_PREFIX"
)
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
_TAKEN_FOR_GRANTED = re.compile(r"(?:python|pip)[\d.]*|curl|git")


def _needed(plan: Plan) -> tuple[str, ...]:
    return tuple(name for step in plan.steps if step.needs for name in step.needs.env)


def _declared(plan: Plan) -> list[str]:
    return [*plan.secrets, *plan.ports, *_needed(plan)]


def _listed(plan: Plan, caller: Mapping[str, str]) -> list[str]:
    """Patterns of the caller's variables that the steps get, and may read with no doubt."""
    listed = [_EVERYONE_HAS, *_declared(plan), *plan.allowed]
    if not plan.clean:
        paths = [*plan.writes, *(path for step in plan.steps for path in step.inputs)]
        listed += [*_OF_THE_HOST, *_VARIABLE.findall(" ".join(paths))]
        listed += [caller.get(_PASS_ON, "").replace(",", " "), *[_LIBRARIES] * bool(plan.needs.gpu_count)]
    return listed


def _read_first(plan: Plan, names: Collection[str]) -> dict[str, str]:
    """Those of `names` that are read with no default before they are set, each with its step's id."""
    steps = [step for step in plan.steps if step.runs]
    left = set(re.findall(r"\w+", "\n".join(map(step_text, steps)))).intersection(names)
    if not left:  # as a rule, and so the reader of guides is not loaded
        return {}
    from guidegen.recipe.markdown.unset import variables_needed, variables_set

    found: dict[str, str] = {}
    for step in steps:
        text = step_text(step)
        found |= dict.fromkeys(left & variables_needed(text), step.id)
        left -= found.keys() | (() if step.outputs else variables_set(text))
    return found


def credentials_of(plan: Plan) -> Credentials:
    return Credentials(plan.secrets, _needed(plan), "\n".join(map(step_text, plan.steps)))


def _given(settings: Settings) -> set[str]:
    return {*settings.environment, *(["PIP_FIND_LINKS"] if settings.wheels else [])}


def inherited_by(plan: Plan, settings: Settings) -> tuple[dict[str, str], dict[str, str]]:
    """The caller's variables that the steps get; and those of them that are undeclared, with a step's id."""
    caller = settings.shell_environment()
    listed = names_like(*_listed(plan, caller), *_given(settings))
    others = {name for name in caller if not listed.match(name)}
    read: dict[str, str] = {}
    if not plan.clean:  # confinement decides on the places, and bash sets the rest itself
        others = {name for name in others if not is_a_place(name, caller[name])}
        read = _read_first(plan, {name for name in others - _OF_BASH if caller[name]})
    kept_back = others - read.keys()
    inherited = {n: value for n, value in caller.items() if n not in kept_back and not _REPOSITORY.match(n)}
    return inherited, read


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
    confinement: Confinement
    undeclared: Mapping[str, str]
    """The caller's variables that a step reads, with its id. It gets them, since empty they could do harm."""
    kept_back: frozenset[str]
    """The caller's variables that no step gets, in a plan that has no list of its own."""

    @classmethod
    def of(cls, plan: Plan, settings: Settings, run: RunFolder, ports: Mapping[str, str]) -> "RunEnvironment":
        given = _given(settings)
        inherited, read = inherited_by(plan, settings)
        source, confinement = wheel_source(plan, inherited), Confinement()
        if not settings.unconfined:
            confinement = Confinement.of(plan, run, inherited, _declared(plan))
        added = {**confinement.variables, **ports, RUN_VARIABLE: str(run.path)}
        added["GIT_CEILING_DIRECTORIES"] = str(run.path.parent)
        if settings.wheels:
            added |= insist_on(settings.wheels, plan, inherited, run.path / "constraints.txt")
        for name in confinement.withheld:
            del inherited[name]
        own = {name: value for name, value in inherited.items() if name not in given}
        for name in given - settings.environment.keys():
            if os.environ.get(name):
                own[name] = os.environ[name]
        if "PIP_CONFIG_FILE" in given:
            own["PIP_CONFIG_FILE"] = inherited["PIP_CONFIG_FILE"]
        kept_back = set() if plan.clean else os.environ.keys() - inherited.keys()
        undeclared = {name: step for name, step in read.items() if name in inherited and name not in added}
        return cls(plan, inherited, added, source, own, confinement, undeclared, frozenset(kept_back))

    @property
    def variables(self) -> dict[str, str]:
        return {**self.inherited, **self.added}

    def borrowed(self, steps: Iterable[Step], programs: Iterable[str]) -> tuple[Borrowed, ...]:
        """By the steps that ran. `programs` are those of `private_programs` that they did find there."""
        ran = list(steps)
        text = "\n".join(map(step_text, ran))
        variables = {name for name, value in self.own.items() if value and name == _LIBRARIES}
        variables |= set(self._read(ran, text))
        found = [Borrowed(kind="variable", name=name) for name in sorted(variables - {*_declared(self.plan)})]
        found += [Borrowed(kind="program", name=Path(name).name) for name in sorted(set(programs))]
        if re.search(r"\bpip[\d.]*\s", text):
            found += [Borrowed(kind="packages", name=name) for name in local_sources(self.own)]
        return tuple(found) if ran else ()

    def _read(self, steps: list[Step], text: str) -> Iterator[str]:
        common = names_like(_EVERYONE_HAS, *self.added, "PWD OLDPWD _ SHLVL")
        named = {word for word in self.own.keys() & re.findall(r"\w+", text) if not common.match(word)}
        if named:  # seldom, and so most runs never load the parser
            ran = replace(self.plan, parts=(Part(tuple(steps)),))
            in_python = re.findall(r"""(?:environ(?:\[|\.get\()|getenv\()["'](\w+)""", text)
            yield from named & {*names_used(ran).variables, *in_python, *self.undeclared}

    def doubts_about(self, step: Step) -> Iterator[Doubt]:
        for name in sorted(name for name, reader in self.undeclared.items() if reader == step.id):
            message = f"it reads {name}, which this host has set, and a reader may not"
            yield Doubt(step.place, message, declaration(name, step))

    def missed(self, ending: str, step: Step) -> Mismatch | None:
        """For a step that failed: a variable that was kept back, and for want of which it may have."""
        names = {
            word for word in re.findall(r"\w+", " ".join(_SAYS_UNSET.findall(ending))) if "_" in word[1:]
        }
        if "cannot open shared object" in ending:
            names.add(_LIBRARIES)
        for name in sorted(names & self.kept_back):
            return Mismatch(
                f"it may need {name}, which a step gets only if it is declared", declaration(name, step)
            )
        return None

    def private_programs(self, steps: Iterable[Step]) -> dict[str, dict[str, str]]:
        """By step's id, the programs that it calls and that the caller has outside the system's folders."""
        folders = [f for f in self.own.get("PATH", "").split(os.pathsep) if f.startswith("/")]
        private = [Path(folder) for folder in folders if os.path.normpath(folder) not in _SYSTEM_FOLDERS]
        names = {entry.name for folder in private for entry in folder.glob("*")}
        declared = set(self.plan.needs.commands)
        found = {}
        for step in steps:
            if step.has_bash:
                called = _called(step, names - declared, os.pathsep.join(folders))
                found[step.id] = {name: called[name] for name in sorted(called.keys() - declared)}
        return found


def declaration(variable: str, step: Step) -> str:
    return (
        f"<!-- guidegen: needs env={variable} -->" if step.in_guide else f"add 'needs: {{env: {variable}}}'"
    )


def doubt_about(program: str, step: Step) -> Doubt | None:
    """For a borrowed program. Python and what the system has too are only another build of a reader's."""
    name = Path(program).name
    in_system = name == program and shutil.which(name, path=os.pathsep.join(_SYSTEM_FOLDERS))
    was_allowed = step.in_guide and name in GUARDED  # or it would not have been run
    if in_system or was_allowed or _TAKEN_FOR_GRANTED.fullmatch(name):
        return None
    message = f"it calls {name}, which this host has outside the system's folders, and a reader may not"
    mark = f"<!-- guidegen: needs commands={program} -->"
    return Doubt(step.place, message, mark if step.in_guide else f"add 'needs: {{commands: {program}}}'")


def _called(step: Step, names: set[str], search_path: str) -> dict[str, str]:
    """Where the programs are that a step calls by one of these names, or by a path outside the system's."""
    words = set(re.findall(r"[\w./+-]+", step.source))
    paths = {word for word in words if word.startswith("/") and os.access(word, os.X_OK)}
    if not (names & words or paths):  # as a rule, and so the parser is not loaded
        return {}
    commands = names_in(step.commands if step.kind == "session" else step.source).commands
    places = {}
    for name in (names | paths) & commands:
        place = shutil.which(name, path=search_path)
        if place and str(Path(place).parent) not in _SYSTEM_FOLDERS:
            places[name] = place
    return places
