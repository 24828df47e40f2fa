"""The record of one run of one plan."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.recipe.fields import Format, Stage

RunStatus = Literal["passed", "partial", "skipped", "failed", "known-failure"]
StepStatus = Literal["passed", "failed", "reused", "skipped", "rehearsed", "shown"]


GPU_MEMORY = "gpu_memory"
"""The one metric of a step on a mock GPU: the most bytes that any device had held by the step's end."""

_QUIET = 0.2
"""Others who take this share of the processors can slow a step by a quarter."""


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


RECORD_ID = r"^\w[\w.+-]*$"
"""It becomes a file's name, so it can't lead out of the folder."""

NeedKind = Literal["download", "variable", "program", "hardware", "disk"]

# Whoever runs a plan is told what to change. A reader only needs to know what the test machine lacked.
_FOR_VERIFIER: dict[NeedKind, str] = {
    "download": "a download of {wanted}, and --max-download is {had}",
    "variable": "the variable {wanted}, which is not set",
    "program": "the command {wanted}, which is not on PATH",
    "hardware": "{wanted}; this host has {had}",
    "disk": "{wanted} of disk; {had} is free",
}
_FOR_READERS: dict[NeedKind, str] = {
    "download": "a download of {wanted}, which the test machine left out",
    "variable": "the variable {wanted}, which the test machine did not have",
    "program": "the program {wanted}, which the test machine did not have",
    "hardware": "{wanted}, and the test machine has {had}",
    "disk": "{wanted} of disk, and the test machine had {had}",
}
# Records that have no `unmet` hold these sentences. They are a stored format, whatever is said today.
_STORED: dict[NeedKind, str] = {
    "download": r"a download of (.+), and --max-download is (.+)",
    "variable": r"the variable (.+), which is not set()",
    "program": r"the command (.+), which is not on PATH()",
    "hardware": r"(.+?); this host has (.+)",
    "disk": r"(.+) of disk; (.+) is free",
}


class Unmet(Stored):
    """Something that a step needs, and that the host lacked."""

    kind: NeedKind
    wanted: str
    """A name, a size, or hardware in words."""
    had: str = ""
    """What there was in its place, or the limit that it is over."""


def needs_words(unmet: Iterable[Unmet], *, for_readers: bool = False) -> str:
    """Words that follow a step's name: "needs ..."."""
    sentences = _FOR_READERS if for_readers else _FOR_VERIFIER
    clauses = [sentences[need.kind].format(wanted=need.wanted, had=need.had) for need in unmet]
    return "needs " + "; and ".join(clauses)


def _unmet_in_reason(step: dict[str, Any]) -> tuple[Unmet, ...]:
    """For a record that has only the sentence. One that is not understood whole is shown as it is."""
    reason = step.get("reason", "")
    if step.get("status") != "skipped" or not reason.startswith("needs "):
        return ()
    unmet = []
    for clause in reason.removeprefix("needs ").split("; and "):
        for kind, pattern in _STORED.items():
            if match := re.fullmatch(pattern, clause, re.DOTALL):
                unmet.append(Unmet(kind=kind, wanted=match[1], had=match[2]))
                break
        else:
            return ()
    return tuple(unmet)


class StoredDoubt(Stored):
    place: str
    """`file:line`, with the file's path in the project."""
    message: str
    remedy: str
    below: int | None = None
    """How many lines it lies below the start of its step, which may since have moved."""

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class StepResult(Stored):
    id: str
    stage: Stage
    status: StepStatus
    seconds: float = 0.0
    reason: str = ""
    """Why the step failed or, on the first one that was skipped, why that was."""
    unmet: tuple[Unmet, ...] = Field(default_factory=_unmet_in_reason)
    """The needs that it was skipped for. `reason` words them for whoever ran it."""
    excerpt: str = ""
    """The end of its output; for a reused step, from the run that made the result."""
    made_in: float | None = None
    """For a reused step, the seconds that it took when it ran."""
    thumbnail: str = ""
    """A small JPEG, in base64, of the first image that the step was expected to write."""
    made_at: AwareDatetime | None = None
    """When the step really ran, if that was before this run: it was reused, or built for a bundle."""
    metrics: dict[str, float] = {}
    """`cpu_seconds`, `peak_memory`, `output_bytes` and the step's own `measure`, from when it really ran."""
    busy: float | None = None
    """The share of the host's processor time that others used while it really ran, if that is known."""
    notices: tuple[str, ...] = ()
    """Deprecation warnings in the output of a step that passed."""
    on_mock: bool = False
    """It came after a mock GPU had entered the shell, so it has no time."""
    unchecked: bool = False
    """Its own checks were not made: the mock's took their place, or it was not run there."""
    doubts: tuple[StoredDoubt, ...] = ()
    """Those that the run raised at this step."""
    question: StoredDoubt | None = None
    """It failed, but perhaps only because the guide was misread."""

    @property
    def held(self) -> bool:
        """Whether the run may go on after it. Prose and a block that is only shown hold, and are no run."""
        return self.status in ("passed", "reused", "rehearsed", "shown")

    @property
    def was_tried(self) -> bool:
        return self.status not in ("skipped", "shown")

    @property
    def left_out(self) -> bool:
        """Whether the plan went on without running it: it is only shown, or a mock gives it nothing to do."""
        return self.status == "shown" or (self.status == "rehearsed" and self.unchecked)

    @property
    def cost(self) -> float:
        """The seconds that it takes a reader, who has no result to reuse."""
        return self.seconds if self.made_in is None else self.made_in

    @property
    def idle_cost(self) -> float:
        """The same on an idle machine. Where the host was busy, processor time comes closer."""
        return self.cost if self.quiet else min(self.cost, self.metrics.get("cpu_seconds", self.cost))

    @property
    def quiet(self) -> bool | None:
        """Whether others left the host to it, so that its time says something. None if that is not known."""
        return None if self.busy is None else self.busy <= _QUIET

    @property
    def reason_for_readers(self) -> str:
        return needs_words(self.unmet, for_readers=True) if self.unmet else self.reason


class Borrowed(Stored):
    """Something that a run took from the verifier's machine, and that a reader may not have."""

    kind: Literal["variable", "program", "packages"]
    name: str

    def __str__(self) -> str:
        if self.kind == "packages":
            return f"a local folder of packages, by pip's {self.name}"
        return f"the {self.kind} {self.name}"


class WheelSource(Stored):
    """Where pip got its wheels, with no address or path."""

    digest: str = ""
    """Of pip's settings and the contents of its local folders."""
    local: tuple[str, ...] = ()
    """Pinned packages that a local folder offered in the pinned version."""
    candidate: str = ""
    """The digest of the folder given with `--wheels`."""


class UsedInput(Stored):
    digest: str
    """Of its contents."""
    stamp: str
    """Of its sizes and times. While that is the same, its gigabytes need not be read again."""


class Used(Stored):
    """What a run read that is no part of the fingerprint. The record lapses when any of it changes."""

    files: dict[str, str] = {}
    """A digest for each file of the repository, or `folder/` that was listed; none if only named."""
    inputs: dict[str, UsedInput] = {}
    """The `inputs` outside the work folder, by a name such as `$MODEL_DIR`."""


class Record(Stored):
    format: Format
    kind: Literal["run"] = "run"
    id: str = Field(pattern=RECORD_ID)
    """The file's name less `.json`. No other run can take it."""
    recipe: str
    selection: dict[str, str]
    fingerprint: str
    stand_in: bool
    status: RunStatus
    """As judged when the run ended. Today's status is computed from the steps."""
    finished: AwareDatetime
    guidegen: str
    hosts: tuple[Host, ...] = Field(min_length=1)
    """One host, or where the first part ran and then where the second did."""
    pins: dict[str, str] = {}
    versions: dict[str, str] = {}
    """What the plan's virtual environment held, by normalised name."""
    wheel_source: WheelSource = WheelSource()
    steps: tuple[StepResult, ...] = Field(min_length=1)
    """One for each step of the plan, in order."""
    findings: tuple[Finding, ...] = ()
    doubts: tuple[StoredDoubt, ...] = ()
    """All that there were when the run ended. Today's are those of today's plan, and those in `steps`."""
    log: str = ""
    """The log's place, relative to the work folder."""
    borrowed: tuple[Borrowed, ...] = ()
    candidate: bool = False
    """Made with `--pin` or `--wheels`."""
    declared: str = ""
    """The kind of the known failure that the recipe declared at the time."""
    follows: tuple[str, ...] = ()
    """The ids of records that were there before this one, though they are dated after it."""
    failed_prefix: str = ""
    """If a step failed: the hash of the plan up to and with that step."""
    step_digests: tuple[str, ...] = ()
    """Each step's own hash, by which a stale plan names the step that changed."""
    used: Used = Used()

    @property
    def as_of(self) -> datetime:
        """A run is as old as its oldest download or install: upstream may have changed ever since.

        A step that names no stage may be either. Only a build depends on nothing but what is already here.
        """
        fetched = [step.made_at for step in self.steps if step.stage in ("install", "download", "run")]
        return min([self.finished, *filter(None, fetched)])


class Rehearsal(Record):
    """It has a kind and a folder of its own, so that no release of guidegen takes it for a real run.

    Its `fingerprint` is the real plan's.
    """

    kind: Literal["rehearsal"] = "rehearsal"  # type: ignore[assignment]
    rehearsed: str
    """The fingerprint of the plan with its `rehearse` keys put in."""
    notes: tuple[str, ...] = ()
