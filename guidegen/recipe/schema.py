"""The schema of recipes, and of the options and steps that they share."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import Format, Link, Many, Name, Scalar, Size, Stage, Strict, Variable
from guidegen.recipe.step import Condition as Condition
from guidegen.recipe.step import Conditional as Conditional
from guidegen.recipe.step import Step as Step


def _shallow(value: Any) -> Any:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("a variable is text, a list of texts or a mapping of texts")
    return value


Vars = dict[Variable, Annotated[Any, AfterValidator(_shallow)]]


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
    mock: Name | None = None
    """A folder in `recipes/shared/` with a mock of this GPU, for rehearsals on hosts that lack it."""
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
    """The shell gets a short fixed list of variables, `secrets`, `needs.env`, and the patterns in
    `recipes/shared/environment.yaml`. Unless this is `clean`, it gets the host's settings too."""
    templates: bool = True
    """With `false`, `{{` and `{% ` are ordinary text."""
    servers: Literal["declared", "detected"] = "declared"
    """With `detected`, any step that goes on listening is a server, in the foreground or after `&`."""
    scratch: bool = False
    """Give the shell a Python environment of its own, so that a bare `pip install` works."""
    allow: Many[str] = ()
    """With `scratch`, programs such as `sudo`, `docker` and `apt` refuse to run unless listed here.
    `sudo` also lets the steps write anywhere."""
    writes: Many[str] = ()
    """Paths outside the work folder that the steps may write to."""
    checkout: str | None = None
    """Start in a copy of the repository that holds this file, in this folder of it: `.` is its top."""
    secrets: Many[Variable] = ()
    """Variables whose values never reach a log, a record or a page, whatever their names."""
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
    """The caller's variables that reach the shell: names, or patterns such as `PIP_*`."""


class MockCard(Strict):
    """One kind of device that a mock can be."""

    memory: Size
    """Of each device, for a plan that asks for no `gpu_memory`."""
    facts: dict[Variable, Scalar] = Field(default_factory=dict)
    """What else the mock must know. It finds each in the variable `GUIDEGEN_MOCK_` and the fact's name."""


class SharedMock(Strict):
    """`mock.yaml` in a folder of `recipes/shared/`: a mock GPU, for `verify --rehearse`."""

    format: Format
    """The version of this file format: 1."""
    files: Many[str]
    """Its sources, relative to this file."""
    commands: Many[str] = ()
    """Programs that the build needs. Without one, the rehearsal stops where the GPU is first needed."""
    build: Scalar
    """Bash that builds it, in the folder `$GUIDEGEN_MOCK`, which holds the `files`."""
    enter: Scalar
    """Bash that makes the plan's later steps use it."""
    errors: Many[str] = ()
    """Text that no server may print on it. With no answer checked, a reply can hide a failure."""
    cards: dict[str, MockCard]
    """By architecture, as in `needs.gpu`."""


def json_schema() -> dict[str, Any]:
    """The recipe's JSON Schema, for editors."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Recipe.model_json_schema()}
