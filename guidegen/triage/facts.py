"""What a project knows that helps with a failure: `recipes/shared/triage.yaml`."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from guidegen.plan.packages import package_name
from guidegen.project import yaml_file
from guidegen.recipe.document import load_document
from guidegen.recipe.fields import Format, Link, Many, Scalar, Strict


def _one_group(source: str) -> str:
    try:
        groups = re.compile(source).groups
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    if groups != 1:
        raise ValueError("put exactly one group, in parentheses, around the commit")
    return source


def _relative(pattern: str) -> str:
    if not pattern or pattern.startswith("/"):
        raise ValueError("give a pattern that is relative to the plan's folder")
    return pattern


def _naming(*names: str) -> AfterValidator:
    def check(text: str) -> str:
        if missing := next((name for name in names if f"{{{name}}}" not in text), None):
            raise ValueError(f"this must use {{{missing}}}")
        return text

    return AfterValidator(check)


def filled(template: str, **values: str) -> str:
    """Other braces are left alone, so bash needs no escaping."""
    return re.sub(r"(?<!\$)\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)


class Commit(Strict):
    """Where an installed package says what it was built from."""

    file: Annotated[str, AfterValidator(_relative)]
    """A pattern, from the plan's folder."""
    matches: Annotated[str, AfterValidator(_one_group)]


class PackageFacts(Strict):
    commit: Commit | None = None
    changes: Annotated[str, _naming("good", "bad")] = ""
    """The address of what changed from `{good}` to `{bad}`: commits if there is a `commit`, else versions."""
    issues: Link | None = None
    """Where its makers take bug reports."""

    def commit_in(self, folder: Path) -> str:
        if not self.commit:
            return ""
        texts = (
            path.read_text("utf-8", "replace") for path in folder.glob(self.commit.file) if path.is_file()
        )
        return next((found[1] for text in texts if (found := re.search(self.commit.matches, text))), "")


class Shrinker(Strict):
    """How to cut a program's input into pieces, each of which it can take alone."""

    piece: Scalar = "piece"
    """What one is called."""
    packages: Many[str]
    """What has to be installed for the program. They get the versions of the run that failed."""
    install: Annotated[str, _naming("packages")]
    """Commands that put the program on `PATH`, in an empty folder."""
    split: Annotated[str, _naming("pieces")]
    """Writes files into the folder `{pieces}`, given the `{program}` and its `{arguments}` in the step."""
    alone: Annotated[str, _naming("piece")]
    """Gives `{program}` the file `{piece}`, with those of its arguments that are `{flags}`."""
    flags: Many[str] = ()
    """Patterns of the arguments that still apply to a piece."""


class Facts(Strict):
    format: Format
    packages: dict[str, PackageFacts] = Field(default_factory=dict)
    shrink: dict[str, Shrinker] = Field(default_factory=dict)
    """By the program's name."""

    def package(self, name: str) -> PackageFacts:
        return next(
            (known for key, known in self.packages.items() if package_name(key) == name), PackageFacts()
        )


def load_facts(shared: Path) -> Facts:
    path = yaml_file(shared / "triage")
    return load_document(path, Facts)[0] if path else Facts(format=1)
