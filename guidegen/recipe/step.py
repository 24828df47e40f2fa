"""The schema of a step."""

from typing import Literal, Self

from pydantic import Field, model_validator

from guidegen.recipe.checks import METERED, Expect, Measure, Needs, Ready
from guidegen.recipe.fields import Duration, Many, Name, Scalar, Stage, Strict, Variable

Condition = dict[str, Many[Scalar]]
Kind = Literal["run", "serve", "stop", "python", "session", "file", "show", "prose"]

_ACTIONS: tuple[Kind, ...] = ("run", "serve", "stop", "python", "session", "file", "show")
RUNNING = ("run", "serve", "stop", "python", "session", "file")
"""The kinds of step that have commands."""
_ONLY_ON = {
    "outputs": ("run",),
    "retries": ("run",),
    "ready": ("serve", "run", "python", "session"),
    "caption": ("run", "python"),
    "always": ("run", "python", "session"),
    "may_fail": ("run", "python", "session"),
    "on_mock": ("run", "serve", "python", "session"),
    "prints": ("run", "python"),
    "sample": ("run", "python"),
    "varies": ("run", "python", "session"),
    "language": ("file", "show"),
    "reason": ("show",),
    "unverified": ("show",),
    **dict.fromkeys(
        ("files", "inputs", "expect", "needs", "carry", "wheels", "lock", "measure", "rehearse"),
        RUNNING,
    ),
}


class Conditional(Strict):
    when: Many[Condition] = ()
    """Only for these selections: each option named has one of the values or tags listed. A list means any."""
    unless: Many[Condition] = ()
    """Not for these selections; written like `when`."""


class Rehearse(Strict):
    """What replaces a step's own keys in `verify --rehearse`."""

    run: Scalar | None = None
    """Commands that make the step's `outputs` without what can't be had. The step then loses its `needs`."""
    files: Many[str] | None = None
    """As for a step."""
    expect: Expect | None = None
    """As for a step."""
    needs: Needs | None = None
    """As for a step. The GPUs that the selection asks for are needed all the same."""
    note: Scalar = ""
    """How the rehearsal differs from the real thing, for the record and the page."""
    gpu_memory_left_out: Scalar = "0"
    """What the layers that `run` leaves out would take on the fullest GPU, such as `15GB`. With the measured
    peak, it makes an estimate for the whole model. No part of any fingerprint."""


class OnMock(Strict):
    """What holds of a step on a mock GPU, which computes nothing. Give one key. The record names the step."""

    expect: Expect | None = None
    """A check of the output's form, in place of `expect` and `prints`."""
    skip: bool = False
    """The step is not run, since all that it does is judge an answer."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.expect) == self.skip:
            raise ValueError("give exactly one of 'expect' and 'skip: true'")
        return self


class Questions(Strict):
    """What `guidegen import` could not tell. A question makes the plan `partial`; delete it to settle it."""

    doubt: Scalar = ""
    """Always asked."""
    if_fails: Scalar = ""
    """Asked if the step's commands fail."""
    if_differs: Scalar = ""
    """Asked if they print something else than is shown."""
    if_later_fails: Scalar = ""
    """Asked if a later step fails."""
    if_missing: Scalar = ""
    """Asked if the step lacks a program or a module."""


class Step(Conditional):
    """One block: `run`, `serve`, `stop`, `python`, `session`, `file` or `show`; or else `text` alone."""

    id: Name
    """Unique in each plan. Steps that `when` keeps apart may share one."""
    stage: Stage = "run"
    """Which part of the flow this is."""
    title: Scalar = ""
    """The heading on the page."""
    text: Scalar = ""
    """Markdown for the reader."""
    run: Scalar | None = None
    """Bash commands."""
    serve: Scalar | None = None
    """Bash commands that start a server and stay in the foreground."""
    ready: Ready | None = None
    """How to tell that the step's server has started. Without `serve`, it needs `servers: detected`."""
    stop: Name | None = None
    """The id of the `serve` step to stop."""
    python: Scalar | None = None
    """Python code. A plan's `python` steps share one interpreter: the shell's `python3`, in its folder."""
    session: Scalar | None = None
    """Commands after `$ ` or `>>> `, each followed by lines that it must print, as in `prints`."""
    file: Scalar | None = None
    """The name of a file that the reader saves `content` in, relative to the current folder."""
    content: Scalar | None = None
    """The text of the `file`."""
    show: Scalar | None = None
    """A block that is shown, marked as not run."""
    language: Scalar = ""
    """How to colour `show` or `content`."""
    reason: Scalar = ""
    """Why the `show` block is not run."""
    unverified: bool = False
    """The `show` block holds commands that the reader needs, so the plan is `partial` at best."""
    prints: Scalar = ""
    """Output that is shown to the reader. It must be what is printed; `...` stands for any text or lines."""
    sample: Scalar = ""
    """Output that is shown as an example. A difference is noted, and is no failure."""
    varies: Many[str] = ()
    """Python regular expressions for text in `prints` or a `session` that may differ from run to run."""
    caption: Scalar = ""
    """Markdown between the block and its `prints` or `sample`."""
    may_fail: bool = False
    """The exit status does not count, as for an error that is shown on purpose."""
    always: bool = False
    """Clean-up: it runs even if an earlier step has failed or was skipped."""
    optional: bool = False
    """It is run as any other, and the page folds it and calls it optional. No part of the fingerprint."""
    retries: int = Field(0, ge=0, le=10)
    """How many more times to try commands that fail, such as a download. They then run in a subshell."""
    files: Many[str] = ()
    """Text files that the reader downloads, relative to this YAML file. Each is saved under its own name
    in the current folder before the step runs."""
    inputs: Many[str] = ()
    """Files or folders whose contents decide reuse: absolute, or relative to the plan's folder. Shell
    variables are expanded."""
    outputs: Many[str] = ()
    """What the step makes, relative to the plan's folder. It then runs in a subshell, and can be reused."""
    expect: Expect | None = None
    """Checks on the step's output."""
    needs: Needs | None = None
    """What the host must have."""
    timeout: Duration | None = None
    """The time limit: 30m, or 5m for a server to be ready."""
    carry: Many[str] = ()
    """Starts the plan's second part, in a new shell and a folder that holds these files alone."""
    wheels: Many[str] = ()
    """The requirements that this step installs with pip, so that a bundle can bring them along."""
    lock: str = ""
    """A pip constraints file, relative to this YAML file, that `guidegen lock` writes. It is saved as
    `constraints.txt` before the step runs, and a candidate's versions replace its lines."""
    measure: dict[Variable, Measure] = Field(default_factory=dict)
    """Figures to read from the step's output, by name."""
    questions: Questions | None = None
    """Guesses that were made in reading a Markdown guide."""
    setup: Scalar = ""
    """The mark, such as `after install.md`, by which `guidegen import` brought in this step."""
    rehearse: Rehearse | None = None
    """What `verify --rehearse` replaces. It is no part of the fingerprint."""
    on_mock: OnMock | None = None
    """What a rehearsal on a mock GPU checks. Without it, the step's own checks are made there too."""

    @property
    def kind(self) -> Kind:
        for kind in _ACTIONS:
            if getattr(self, kind) is not None:
                return kind
        return "prose"

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        actions = sum(getattr(self, kind) is not None for kind in _ACTIONS)
        # Prose has no stage, so a step that has one has lost its commands.
        if actions > 1 or not (actions or self.model_fields_set & {"text", "stage"} == {"text"}):
            raise ValueError(
                "a step has exactly one of 'run', 'serve', 'stop', 'python', 'session', 'file' and 'show', "
                "or else 'text' alone"
            )
        if self.serve is not None and not self.ready:
            raise ValueError("'serve' and 'ready' go together")
        if (self.file is None) != (self.content is None):
            raise ValueError("'file' and 'content' go together")
        for key, kinds in _ONLY_ON.items():
            if getattr(self, key) and self.kind not in kinds:
                raise ValueError(f"only a {' or '.join(map(repr, kinds))} step has '{key}'")
        if self.always and (self.outputs or self.carry):
            raise ValueError("a step that runs 'always' has no 'outputs' and no 'carry'")
        if self.rehearse and self.rehearse.run is not None and self.kind in ("python", "session", "file"):
            raise ValueError(f"'rehearse' can't replace the commands of a '{self.kind}' step")
        if self.stop and self.rehearse and self.rehearse.run is not None:
            raise ValueError("a 'stop' step has no commands for 'rehearse' to replace")
        if taken := next((name for name in METERED if name in self.measure), None):
            raise ValueError(f"'{taken}' is measured for every step; give yours another name")
        return self

    @model_validator(mode="after")
    def _can_hold_on_a_mock(self) -> Self:
        if self.on_mock and self.always:
            raise ValueError("a step that runs 'always' has no 'on_mock'")
        if self.on_mock and self.on_mock.skip and (self.serve or self.outputs or self.carry):
            raise ValueError("'on_mock' can't skip a step that has 'serve', 'outputs' or 'carry'")
        return self
