"""The schema of recipes, and of the options and steps that they share."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from guidegen.recipe.checks import METERED, Expect, Measure, Needs, Ready
from guidegen.recipe.fields import Duration, Format, Link, Many, Name, Scalar, Stage, Strict, Variable


def _shallow(value: Any) -> Any:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("a variable is text, a list of texts or a mapping of texts")
    return value


Vars = dict[Variable, Annotated[Any, AfterValidator(_shallow)]]
Condition = dict[str, Many[Scalar]]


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


class Step(Conditional):
    """One block of commands. It has exactly one of `run`, `serve` and `stop`."""

    id: Name
    """Unique in each plan. Steps that `when` keeps apart may share one."""
    stage: Stage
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
    """How to tell that the `serve` step's server has started."""
    stop: Name | None = None
    """The id of the `serve` step to stop."""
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
    rehearse: Rehearse | None = None
    """What `verify --rehearse` replaces. It is no part of the fingerprint."""

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        actions = [action for action in (self.run, self.serve, self.stop) if action is not None]
        if len(actions) != 1:
            raise ValueError("a step has exactly one of 'run', 'serve' and 'stop'")
        if (self.serve is None) != (self.ready is None):
            raise ValueError("'serve' and 'ready' go together")
        if self.outputs and self.run is None:
            raise ValueError("only a 'run' step has 'outputs'")
        if self.stop and self.rehearse and self.rehearse.run is not None:
            raise ValueError("a 'stop' step has no commands for 'rehearse' to replace")
        if taken := next((name for name in METERED if name in self.measure), None):
            raise ValueError(f"'{taken}' is measured for every step; give yours another name")
        return self


class Use(Conditional):
    """Shared steps, put in at this point."""

    use: Name
    """The name of a file in `recipes/shared/steps/`."""


Entry = Annotated[
    Annotated[Step, Tag("<step>")] | Annotated[Use, Tag("<use>")],
    Discriminator(lambda entry: "<use>" if isinstance(entry, dict) and "use" in entry else "<step>"),
]


class Override(Conditional):
    """Variables that a value sets for some selections, over those of every option."""

    vars: Vars
    """Template variables, such as a target's flags as one release spells them."""


class Value(Strict):
    """One thing that a reader can choose."""

    title: Scalar = ""
    """What the picker shows."""
    text: Scalar = ""
    """Markdown, shown with each plan that has this value."""
    tags: Many[Name] = ()
    """Names under which `selections`, `when` and `unless` match this value."""
    vars: Vars = Field(default_factory=dict)
    """Template variables. They override the recipe's and those of earlier options."""
    overrides: tuple[Override, ...] = ()
    """Variables that override those of later options too."""
    needs: dict[Stage, Needs] = Field(default_factory=dict)
    """Needs by stage. Each joins the first step of that stage or, if it has none, of the next one."""
    pins: dict[str, Scalar] = Field(default_factory=dict)
    """Packages and their exact versions; `*` for any. `{{ pins }}` gives them as arguments for pip."""
    stands_for: Many[Name] = ()
    """Makes this a stand-in for those full-size values."""
    shape_twin: bool = False
    """A stand-in with blank weights, which is compiled and never served: `partial` at best."""
    on_request: bool = False
    """`verify` and `audit` leave this value out unless `--set` names it."""
    facts: dict[str, Scalar] = Field(default_factory=dict)
    """Columns for the table of variants, such as size and precision."""
    links: dict[str, Link] = Field(default_factory=dict)
    """Further reading, by title."""

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: Any) -> Any:
        return {} if data == "" else data


class Option(Strict):
    """An axis that a reader chooses on."""

    title: Scalar = ""
    """The picker's label."""
    shared: Name | None = None
    """The name of a file in `recipes/shared/` whose values this option has, before its own."""
    values: dict[Name, Value] = Field(default_factory=dict)
    """The values by name. In a template, the option's name gives the name of the chosen one."""


class Selections(Strict):
    """Selections that exist: each combination of the values that match."""

    of: Condition
    """Values or tags for each option. An option left out takes all of its values."""
    vars: Vars = Field(default_factory=dict)
    """Template variables that override all others."""
    needs: dict[Stage, Needs] = Field(default_factory=dict)
    """Needs by stage, as for a value."""


class KnownFailure(Conditional):
    """A failure that the stack is known for. Any other failure, or a pass, is `failed`."""

    kind: Name
    """The kind of the first finding."""
    step: Name | None = None
    """The id of the step that fails."""
    reason: str
    """Markdown: what goes wrong, and what the reader can do."""
    link: Link
    """The bug report or source that bears it out."""


class Recipe(Strict):
    """One model flow."""

    format: Format
    """The version of this file format: 1."""
    title: Scalar
    """The page's title."""
    text: Scalar = ""
    """Markdown that opens the page."""
    vars: Vars = Field(default_factory=dict)
    """Template variables: text, lists or mappings. They may use each other."""
    environment: Literal["inherited", "clean"] = "inherited"
    """With `clean`, the shell gets only a short fixed list of variables, `secrets`, `needs.env`, and the
    patterns in `recipes/shared/environment.yaml`."""
    secrets: Many[Variable] = ()
    """Variables whose values never reach a log, a record or a page."""
    ports: Many[Variable] = ()
    """Variables that the runner sets to free ports. Write `${PORT:-8000}` in steps."""
    options: dict[Variable, Option] = Field(default_factory=dict)
    """What a reader chooses on."""
    selections: tuple[Selections, ...] = ()
    """The selections that exist; the first is the page's default. Required with two options or more."""
    known_failures: tuple[KnownFailure, ...] = ()
    """Failures to explain rather than hide."""
    steps: tuple[Entry, ...] = Field(min_length=1)
    """The steps, in order."""


class SharedOption(Strict):
    """A file in `recipes/shared/` with the values of an option, such as the releases."""

    format: Format
    """The version of this file format: 1."""
    title: Scalar = ""
    """The picker's label."""
    values: dict[Name, Value]
    """The values by name."""


class SharedSteps(Strict):
    """A file in `recipes/shared/steps/`."""

    format: Format
    """The version of this file format: 1."""
    steps: tuple[Entry, ...] = Field(min_length=1)
    """The steps, in order."""


class SharedEnvironment(Strict):
    """`recipes/shared/environment.yaml`."""

    format: Format
    """The version of this file format: 1."""
    allow: Many[str]
    """The caller's variables that reach a clean shell: names, or patterns such as `PIP_*`."""


def json_schema() -> dict[str, Any]:
    """The recipe's JSON Schema, for editors."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Recipe.model_json_schema()}
