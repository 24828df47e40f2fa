"""What a project knows of its tools that they can't be asked: `recipes/shared/audit.yaml`."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from guidegen.project import shipped_recipes, yaml_file
from guidegen.recipe.document import load_document
from guidegen.recipe.fields import Format, Many, Scalar, Strict, Variable

Arguments = Many[str]
"""Flags by any of their spellings, or positional arguments by their name in the tool's parser. Those of a
tool that is read through `help` are called `operands`."""


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError("give a plain file name")
    return name


class TrialCompile(Strict):
    """Compile a tiny program with the recipe's flags, which tries their values and the target."""

    file: Annotated[str, AfterValidator(_file_name)]
    text: str
    arguments: Many[str]
    """What comes before the recipe's flags."""
    flags: Many[str]
    """Patterns of the flags that are passed on."""
    never: Many[str] = ()
    """Patterns of flags that are not, since they name files or run commands."""


class Compiles(Strict):
    device: Arguments
    """Given once for each device."""
    architecture: Arguments = ()


class Runs(Strict):
    programs: Arguments = ()
    """The compiled files. Without it, all that the plan has compiled."""
    device: Arguments
    ids: Arguments = ()
    architecture: Arguments = ()


class DownloadEffect(Strict):
    into: Arguments
    """The folder. Without it nothing arrives in the plan's folder."""
    files: Arguments
    """Names or patterns of files. The first of these arguments that is given counts; with none, any file."""
    catalog: str = ""
    """A Python expression: the files that each name stands for."""


class Numbered(Strict):
    """Further files that are written beside an output."""

    beside: Arguments
    count: Arguments
    name: str
    """With `{stem}`, `{suffix}` and `{number}`, which counts from 0."""


class Tool(Strict):
    names: Many[str]
    """Patterns of programs, Python modules and scripts. A subcommand follows its program: `hf download`."""
    help: Many[str] = ()
    """What makes the program list its flags. One that is not Python is started only if this is given."""
    passes_on: Many[str] = ()
    """Patterns of flags that it hands to another program. They are listed as unchecked."""
    wraps: str = ""
    """For a script, the Python module that gets the arguments which it does not declare. `{name}` in it is
    the value of the script's `--name`."""
    reads: Arguments = ()
    reads_after_at: Arguments = ()
    """Arguments that name a file only when they start with `@`."""
    writes: Arguments = ()
    """With `fills`, `download` and `numbered`, all that the tool writes."""
    fills: Arguments = ()
    """Folders in which it writes files of its own choice."""
    unknown_with: Arguments = ()
    """Flags with which it writes other files too."""
    download: DownloadEffect | None = None
    numbered: Numbered | None = None
    choices: dict[str, str] = Field(default_factory=dict)
    """For a flag whose parser has no choices, a Python expression that lists them."""
    server: bool = False
    trial: TrialCompile | None = None
    compiles: Compiles | None = None
    runs: Runs | None = None

    @property
    def facts(self) -> list[str]:
        """Expressions to work out in the tool's module, where `package` is its top-level package."""
        return sorted({*self.choices.values(), *([self.download.catalog] if self.download else [])} - {""})


class Tools(Strict):
    format: Format
    environment: dict[Variable, Scalar] = Field(default_factory=dict)
    """Variables for each tool that is asked."""
    drivers: Many[str] = ()
    """Programs that come with a GPU's driver, and so are missing on other hosts."""
    devices: dict[str, Many[str]] = Field(default_factory=dict)
    """For each kind of device, what the tools call it. The kind `cpu` has no architecture or ids."""
    tools: tuple[Tool, ...] = ()
    scripts: tuple[Tool, ...] = ()
    """The recipes' own scripts. Another project's script may have the same name, so these are not lent."""

    def named(self, name: str) -> Tool | None:
        known = (*self.scripts, *self.tools)
        return next((t for t in known if any(fnmatchcase(name, pattern) for pattern in t.names)), None)


def tools_for(shared: Path) -> Tools:
    """The project's own tools, then the shipped ones."""
    folders = dict.fromkeys(folder.resolve() for folder in (shared, shipped_recipes() / "shared"))
    each = [load_document(path, Tools)[0] for folder in folders if (path := yaml_file(folder / "audit"))]
    return Tools(
        format=1,
        environment={name: value for one in reversed(each) for name, value in one.environment.items()},
        drivers=tuple(name for one in each for name in one.drivers),
        devices={kind: names for one in reversed(each) for kind, names in one.devices.items()},
        tools=tuple(tool for one in each for tool in one.tools),
        scripts=each[0].scripts if yaml_file(shared / "audit") else (),
    )
