"""Failure rules, as they are written in `shared/rules/`, and the patterns that they are written in.

They are no regular expressions, so that a rule reads like the message, is found however the log was wrapped,
and can't make a long line slow.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from guidegen.errors import BadInput, Fault, near_miss
from guidegen.project import YAML_SUFFIXES, shipped_recipes
from guidegen.recipe.document import load_document
from guidegen.recipe.fields import Format, Link, Many, Name, Scalar, Stage, Strict

LONGEST_GAP = 400
_TOKEN = re.compile(r"(\*|\{[a-z]+\})")


def squeeze(text: str) -> str:
    """Text without what wrapping and case can change."""
    return "".join(text.lower().split())


@dataclass(frozen=True)
class Phrase:
    """`*` is any short text, `{name}` one word that is kept, and `^` and `$` are the ends of a line.

    `{nonzero}` is a whole number other than 0, such as the exit status of a program that failed.
    """

    text: str

    @cached_property
    def _parts(self) -> list[str]:
        return _TOKEN.split(self.text.removeprefix("^").removesuffix("$"))

    @cached_property
    def literals(self) -> tuple[str, ...]:
        """What every match holds, squeezed, the longest first."""
        return tuple(sorted(filter(None, map(squeeze, self._parts[::2])), key=len, reverse=True))

    @cached_property
    def weight(self) -> int:
        """Of two phrases on one line, the heavier says more."""
        return sum(map(len, self.literals))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return self._compiled(self.text.startswith("^"), self.text.endswith("$"))

    @cached_property
    def anywhere(self) -> re.Pattern[str]:
        """The pattern, not tied to the ends of a line."""
        return self._compiled(False, False)

    def _compiled(self, at_start: bool, at_end: bool) -> re.Pattern[str]:
        literals = list(map(_literal, self._parts[::2]))
        literals[-1] += r"\s*+$" if at_end else ""
        source = (r"^\s*+" if at_start else "") + literals[0]
        for gap, text, literal in zip(self._parts[1::2], self._parts[2::2], literals[1:], strict=True):
            # Atomic, so that several gaps cost their sum and not their product.
            if gap == "*":
                source += f"(?>.{{0,{LONGEST_GAP}}}?{literal})"
            elif gap == "{nonzero}":
                source += rf"-?[1-9]\d*+(?!\.\d){literal}"
            else:
                word = rf"[^\s'\"`]{{1,{LONGEST_GAP}}}" + ("?" if text.strip() else "")
                source += f"(?>(?P<{gap[1:-1]}>{word}){literal})"
        return re.compile(source, re.IGNORECASE)


def _literal(text: str) -> str:
    """A space may have been lost or added in wrapping. A capital must be one: `UNKNOWN` is no `unknown`."""
    escaped = r"\s{0,20}".join(map(re.escape, re.split(r"\s+", text)))
    return re.sub(r"[A-Z]+", r"(?-i:\g<0>)", escaped)


def checked_phrase(text: str) -> str:
    """The text, if it makes a usable phrase."""
    names = re.findall(r"\{([a-z]+)\}", text)
    if len(names) != len(set(names)):
        raise ValueError(f"'{text}' uses one {{name}} twice")
    if _TOKEN.match(text):
        raise ValueError(f"'{text}' begins with a gap; begin with the error's own words, or with '^'")
    if all(len(squeeze(part)) < 4 for part in _TOKEN.split(text.strip("^$"))[::2]):
        raise ValueError(f"'{text}' would match almost any log; quote at least four characters in a row")
    return text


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
    within: Literal["context", "message"] = "context"
    """With `message`, only the error's own words count: for a case that is about what the error names."""
    meaning: Scalar = ""
    """Replaces the rule's."""
    advice: Scalar
    """Replaces the rule's."""
    links: dict[str, Link] = Field(default_factory=dict)
    """Replace the rule's."""

    @cached_property
    def phrases(self) -> tuple[Phrase, ...]:
        return tuple(map(Phrase, self.when))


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
    raised_in: Phrases = ()
    """Python functions, any of whose exceptions that no phrase matches is of this kind."""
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
