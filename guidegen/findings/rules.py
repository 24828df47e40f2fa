"""Failure rules, as they are written in `shared/rules/`."""

import re
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from guidegen.errors import BadInput, Fault, near_miss
from guidegen.findings.phrases import checked_phrase
from guidegen.project import YAML_SUFFIXES, shipped_recipes
from guidegen.recipe.document import load_document
from guidegen.recipe.fields import Format, Link, Many, Name, Scalar, Stage, Strict


def _checked_detail(source: str) -> str:
    try:
        groups = re.compile(source).groups
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}") from error
    if groups != 1:
        raise ValueError("put exactly one group, in parentheses, around the text to show")
    return source


Phrases = Many[Annotated[Scalar, AfterValidator(checked_phrase)]]
Details = dict[Name, Many[Annotated[str, AfterValidator(_checked_detail)]]]
Role = Literal["cause", "crash", "wrapper", "harmless"]


class Case(Strict):
    """One of several causes that print the same words, and so need other advice."""

    title: Scalar
    """Ends the sentence "If …" on the troubleshooting page."""
    when: Phrases = Field(min_length=1)
    """Pieces of the error, or of the lines around it. The case that is found nearest to the error holds."""
    meaning: Scalar = ""
    """Replaces the rule's."""
    advice: Scalar
    """Replaces the rule's."""
    links: dict[str, Link] = Field(default_factory=dict)
    """Replace the rule's."""


class Rule(Strict):
    """One kind of failure: how to know it, what it means and what to try."""

    kind: Name
    """The finding's name. A recipe's known failure refers to it."""
    title: Scalar
    """The heading on the troubleshooting page."""
    stages: Many[Stage] = get_args(Stage)
    """Where a reader meets it."""
    match: Phrases = Field(min_length=1)
    """Pieces of the error's text, the most telling first."""
    hints: Phrases = ()
    """Pieces of warnings. They count only if they explain a finding that is `because_of` this kind."""
    role: Role = "cause"
    """A `crash` follows the causes, a `wrapper` is shown only if it has none, and `harmless` never."""
    because_of: Many[Name] = ()
    """Kinds that bring this one with them. When one of those is found, this one is left out."""
    lends: Many[Name] = ()
    """Details of a wrapper that hold for its cause too."""
    example: Scalar
    """The error as the tool prints it."""
    meaning: Scalar
    """Markdown: what went wrong."""
    advice: Scalar
    """Markdown: what to try."""
    links: dict[str, Link] = Field(default_factory=dict)
    """Further reading, by title. A finding's advice ends with the first."""
    cases: tuple[Case, ...] = ()
    """Where none holds, the rule's own meaning and advice do."""
    details: Details = Field(default_factory=dict)
    """Regular expressions by name, tried in turn on the error and the lines after it."""


class RuleFile(Strict):
    """A file in `recipes/shared/rules/`."""

    format: Format
    """The version of this file format: 1."""
    details: Details = Field(default_factory=dict)
    """Details that every rule of the project looks for."""
    rules: tuple[Rule, ...]
    """The rules."""


def load_rules(shared: Path) -> tuple[Rule, ...]:
    """The rules of a project, in the order of their files' names."""
    paths = sorted(path for path in (shared / "rules").glob("[!.]*") if path.suffix in YAML_SUFFIXES)
    files = [load_document(path, RuleFile) for path in paths]
    kinds = {rule.kind for file, _ in files for rule in file.rules}
    details = {name: patterns for file, _ in files for name, patterns in file.details.items()}
    rules: dict[str, Rule] = {}
    faults = []
    for file, document in files:
        for index, rule in enumerate(file.rules):
            if rule.kind in rules:
                place = document.place("rules", index, "kind")
                faults.append(Fault(f"there is already a rule of the kind '{rule.kind}'", place))
            for kind in sorted(set(rule.because_of) - kinds):
                place = document.place("rules", index, "because_of")
                faults.append(Fault(f"no rule has the kind '{kind}'{near_miss(kind, kinds)}", place))
            rules[rule.kind] = rule.model_copy(update={"details": details | rule.details})
    if faults:
        raise BadInput(*faults)
    return tuple(rules.values())


def rules_for(shared: Path) -> tuple[Rule, ...]:
    """A project's rules, or the shipped ones if it has none."""
    return load_rules(shared) or load_rules(shipped_recipes() / "shared")
