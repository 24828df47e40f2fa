"""A plan and its steps. Page, script and runner all take their text from here."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from guidegen.bash.names import Names, names_in
from guidegen.errors import Doubt, Place
from guidegen.plan import frozen
from guidegen.recipe.checks import Expect, Measure, Needs, Ready
from guidegen.recipe.fields import Stage
from guidegen.recipe.reading import NO_READING, Reading
from guidegen.recipe.schema import KnownFailure, MockCard, Value
from guidegen.recipe.step import RUNNING, OnMock
from guidegen.recipe.step import Kind as Kind


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class File:
    """A script or other text file that the reader downloads."""

    name: str
    text: str


@dataclass(frozen=True)
class Exchange:
    """What is typed at one prompt of a session, as bash, and the lines that it must print."""

    commands: str
    prints: str = ""
    typed: str = ""
    """The author's own text, which `commands` may wrap."""
    entry: int | None = None
    """Which of the session's prompts it is, unless it is more than one."""


NOTHING_PRINTED = "<BLANKLINE>"
"""What an exchange `prints` that must be silent. One with no `prints` may print anything."""


@dataclass(frozen=True)
class Checkout:
    """The repository that a plan runs in a copy of."""

    root: Path
    start: str
    """The folder of it that the first step starts in."""


@dataclass(frozen=True)
class Step:
    id: str
    stage: Stage
    title: str
    text: str
    commands: str
    """The bash that is run, with no last newline. For a server: its start and its wait, or its stop."""
    place: Place
    timeout: float
    serve: str | None = None
    """The server's own command, which `commands` wraps."""
    ready: Ready | None = None
    stop: str | None = None
    files: tuple[File, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    expect: Expect | None = None
    needs: Needs | None = None
    carry: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    kind: Kind = "run"
    source: str = ""
    """The author's own block, which `commands` may wrap. A `stop` has none, nor has prose."""
    source_lines: Place | None = None
    """Where `source` starts, if its lines are those of the file."""
    lock: str = ""
    """The path of the lock among `files`."""
    project_inputs: str = ""
    """A digest of those `inputs` that are files of the project."""
    measure: Mapping[str, Measure] = field(default_factory=dict)
    rehearse: "Step | None" = None
    """This step as a rehearsal runs it."""
    replaced: bool = False
    """In a rehearsal: its commands are not the page's."""
    note: str = ""
    """In a rehearsal: how it differs."""
    on_mock: OnMock | None = None
    gpu_memory_left_out: int = 0
    """In a rehearsal: the bytes that what it leaves out would take on the fullest GPU."""
    language: str = "bash"
    """Of `source`."""
    path: str = ""
    """Where a `file` step saves its `source`."""
    exchanges: tuple[Exchange, ...] = ()
    """A session's `commands`, prompt by prompt."""
    prints: str = ""
    sample: str = ""
    caption: str = ""
    reason: str = ""
    """Why a `show` step is not run."""
    unverified: bool = False
    """A `show` step with commands that the reader needs: the plan is `partial` at best."""
    may_fail: bool = False
    always: bool = False
    optional: bool = False
    retries: int = 0
    in_guide: bool = False
    """It is a block of a Markdown guide, and `place` is its opening fence."""
    doubts: tuple[Doubt, ...] = ()
    reading: Reading = NO_READING
    varies: tuple[str, ...] = ()
    """Patterns for text in its shown answers that may differ."""

    def __post_init__(self) -> None:
        if self.kind == "run":  # a bundle of format 1 need not say
            object.__setattr__(self, "kind", "serve" if self.serve else "stop" if self.stop else "run")
        if not self.source and not self.stop:
            object.__setattr__(self, "source", self.serve or self.commands)

    @property
    def runs(self) -> bool:
        """Prose and a block that is only shown have no `commands`."""
        return self.kind in RUNNING

    @property
    def is_bash(self) -> bool:
        """Whether its `source` is bash as it stands: a session's has prompts and answers too."""
        return self.kind in ("run", "serve")

    @property
    def has_bash(self) -> bool:
        return self.is_bash or self.kind == "session"

    @property
    def label(self) -> str:
        """What names the step to people: its id, or `guide.md:12`."""
        return f"{self.place.file}:{self.place.line}" if self.in_guide else self.id

    @property
    def action(self) -> list[Any]:
        """All that decides what this step does, as plain data."""
        commands = frozen.stop(self.stop) if self.stop else self.commands
        if self.serve and self.ready:
            commands = frozen.start(self.id, self.serve, self.ready, self.timeout)
        elif not self.runs:
            commands = self.kind
        elif self.kind not in ("run", "stop") or self.may_fail or self.retries:  # not the wrapper's text
            commands = json.dumps([self.kind, self.source, self.path, self.may_fail, self.retries])
        elif self.exchanges:
            commands = self.source
        action = [commands, [[f.name, f.text] for f in self.files], self.inputs, self.outputs, self.carry]
        return [*action, self.project_inputs] if self.project_inputs else action

    @property
    def checks(self) -> dict[str, Any]:
        """All that decides whether this step counts, as plain data.

        Defaults are left out, so that a key added to the schema later makes no evidence stale.
        """
        checks = self.expect.model_dump(exclude_defaults=True, by_alias=True) if self.expect else {}
        if self.needs and self.needs.gpu_count:
            checks["gpus"] = [self.needs.gpu, self.needs.gpu_count]
        added = {"prints": self.prints, "unverified": self.unverified, "always": self.always}
        if self.varies:
            checks["varies"] = list(self.varies)
        if self.ready and not self.serve:
            checks["ready"] = self.ready.model_dump(exclude_defaults=True)
        return checks | {key: value for key, value in added.items() if value}


@dataclass(frozen=True)
class Part:
    """The steps that share one shell. A plan has a second part if a step has `carry`."""

    steps: tuple[Step, ...]
    closing: str = ""
    """Commands that stop the servers which no step has stopped."""

    @property
    def left_running(self) -> list[str]:
        """The ids of those servers, the newest first."""
        stopped = {step.stop for step in self.steps}
        return [step.id for step in reversed(self.steps) if step.serve and step.id not in stopped]


@dataclass(frozen=True)
class Candidate:
    """What sets a release candidate apart from its release."""

    pins: Mapping[str, str] = field(default_factory=dict)
    wheels: str = ""
    """A digest of the folder of wheels that is installed from."""
    offered: tuple[str, ...] = ()
    """The packages in that folder, which a lock must not hold back."""


@dataclass(frozen=True)
class Mock:
    """What a rehearsal puts in the place of a GPU that the host lacks, as its `mock.yaml` has it.

    It is no part of any fingerprint: it is the equipment of the test, as a real card and its driver are.
    """

    files: tuple[File, ...]
    commands: tuple[str, ...]
    build: str
    enter: str
    card: MockCard
    errors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    recipe: str
    title: str
    selection: Mapping[str, str]
    values: Mapping[str, Value]
    """The chosen value of each option."""
    parts: tuple[Part, ...]
    pins: Mapping[str, str] = field(default_factory=dict)
    """Versions by normalised package name, the candidate's included. `*` is any version."""
    candidate: Candidate = field(default_factory=Candidate)
    secrets: tuple[str, ...] = ()
    ports: tuple[str, ...] = ()
    known_failure: KnownFailure | None = None
    clean: bool = False
    """Whether the shell gets only listed variables."""
    allowed: tuple[str, ...] = ()
    """The project's patterns on that list."""
    unplaced: Needs | None = None
    """What the selection needs for stages after the last step. A host without it can't pass the plan."""
    detects_servers: bool = False
    scratch: bool = False
    checkout: Checkout | None = None
    opening: str = ""
    """Bash that each part's shell runs before its first step."""
    rehearses: str = ""
    """If this is a rehearsal: the fingerprint of the real plan."""
    mock: Mock | None = None
    """Only a rehearsal may use it."""
    doubts: tuple[Doubt, ...] = ()
    """Those that belong to no one step."""
    writes: tuple[str, ...] = ()
    """The paths outside the work folder that the steps may write to."""
    allow_sudo: bool = False

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for part in self.parts for step in part.steps)

    @cached_property
    def fingerprint(self) -> str:
        steps = [[step.action, step.checks] for step in self.steps]
        closings = ["\n".join(map(frozen.stop, part.left_running)) for part in self.parts]
        data: list[Any] = [steps, closings, dict(self.pins), self.candidate.wheels, sorted(self.ports)]
        if self.clean:  # each is added only where it is used, so that no stored record lapses
            data.append("clean")
        if self.detects_servers or self.scratch or self.checkout:
            data.append([self.detects_servers, self.scratch, self.checkout and self.checkout.start])
        if self.rehearses:
            keys = [[s.note, s.needs.model_dump() if s.needs and s.replaced else None] for s in self.steps]
            data += [self.rehearses, keys]
            for step in self.steps:
                if self.mock and step.on_mock:
                    data.append([step.id, step.on_mock.model_dump(exclude_defaults=True, by_alias=True)])
        return digest(data)

    @cached_property
    def prefixes(self) -> tuple[str, ...]:
        """For each step, a hash of it and of all that comes before it. No later step changes that."""
        shell = [self.clean, self.detects_servers, self.scratch, self.checkout and self.checkout.start]
        start = digest([dict(self.pins), self.candidate.wheels, sorted(self.ports), shell])
        chain = accumulate(self.steps, lambda last, s: digest([last, s.action, s.checks]), initial=start)
        return tuple(chain)[1:]

    @cached_property
    def rehearsal(self) -> "Plan | None":
        """This plan as `verify --rehearse` runs it, if a step has `rehearse` or its GPU has a mock."""
        if not self.mock and not any(step.rehearse for step in self.steps):
            return None
        parts = (replace(p, steps=tuple(step.rehearse or step for step in p.steps)) for p in self.parts)
        return replace(self, parts=tuple(parts), rehearses=self.fingerprint)

    @property
    def notes(self) -> tuple[str, ...]:
        """How a rehearsal differs from the real plan."""
        return tuple(step.note for step in self.steps if step.note)

    @property
    def gpu_memory_left_out(self) -> int:
        """The bytes to add to its rehearsal's peak. If there are any, the sum is an estimate."""
        return sum((step.rehearse or step).gpu_memory_left_out for step in self.steps)

    @cached_property
    def needs(self) -> Needs:
        """What the whole plan needs. Downloads add up."""
        each = [step.needs for step in self.steps if step.needs]
        total = Needs(download=sum(needs.download for needs in each))
        for needs in each:
            total |= needs
        return total

    @property
    def setup(self) -> tuple[str, ...]:
        """The marks that run something first which the readers of a guide don't see."""
        return tuple(dict.fromkeys(step.reading.setup for step in self.steps if step.reading.setup))

    @property
    def stand_in(self) -> bool:
        return any(value.stands_for for value in self.values.values())

    @property
    def shape_twin(self) -> bool:
        return any(value.shape_twin for value in self.values.values())

    @property
    def name(self) -> str:
        """For people: `demo release=1.0 target=cpu`."""
        return " ".join([self.recipe, *(f"{option}={value}" for option, value in self.selection.items())])

    @property
    def slug(self) -> str:
        """For file names and anchors: `demo_1.0_cpu`."""
        words = "_".join([self.recipe, *self.selection.values()])
        return "".join(c if c.isalnum() or c in "._-+" else "-" for c in words)

    @property
    def arguments(self) -> list[str]:
        """What names this plan on the command line."""
        return [self.recipe, *(word for item in self.selection.items() for word in ("--set", "=".join(item)))]


def names_used(plan: Plan) -> Names:
    """What a plan takes from outside itself. What a sourced file or a called script does is not seen."""
    variables: set[str] = set()
    commands: set[str] = set()
    for part in plan.parts:
        assigned: set[str] = set()
        functions: set[str] = set()
        for step in part.steps:
            names = names_in(step.source) if step.is_bash else Names()
            variables |= names.variables.union(re.findall(r"\$\{?(\w+)", expanded_keys(step))) - assigned
            commands |= names.commands - functions
            if step.kind == "run" and not step.outputs:
                assigned |= names.assigned
                functions |= names.functions
    return Names(frozenset(variables), frozenset(commands))


def expanded_keys(step: Step) -> str:
    """The texts beside a step's commands in which variables are expanded."""
    ready = (step.ready.http or step.ready.port or "",) if step.ready else ()
    return " ".join((*step.inputs, *ready))
