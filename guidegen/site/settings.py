"""What a project says of its site, in `recipes/shared/site.yaml`. The file and all its keys are optional."""

import re
from collections.abc import Collection
from pathlib import Path

from pydantic import Field, field_validator

from guidegen.errors import BadInput, near_miss
from guidegen.project import yaml_file
from guidegen.recipe.document import load_document
from guidegen.recipe.fields import Format, Many, Name, Scalar, Size, Strict


class PageText(Strict):
    """An author's part of a generated page."""

    title: Scalar = ""
    """Replaces the page's title."""
    before: Scalar = ""
    """Markdown that opens the page."""
    after: Scalar = ""
    """Markdown that closes the page."""


class Pages(Strict):
    """The generated pages that take an author's text."""

    home: PageText = PageText()
    hardware: PageText = PageText()
    installation: PageText = PageText()
    variants: PageText = PageText()
    changes: PageText = PageText()
    links: PageText = PageText()
    status: PageText = PageText()
    troubleshooting: PageText = PageText()


class Card(Strict):
    """Hardware that a reader may have. The plans that fit it are found from their `needs`."""

    name: Scalar
    """As people know it, and will search for it."""
    group: Scalar = ""
    """The heading that it is listed under, such as a family of cards."""
    architecture: str = ""
    """As in `needs.gpu`. Left out, this is a machine with no GPU."""
    memory: Size = 0
    """Of one device, such as `24GiB`."""
    per_machine: int = 0
    """The most of them that one machine has, if some plan needs more."""
    driver: Scalar = ""
    """Markdown: the software that it needs. Its plans list that among their prerequisites."""
    text: Scalar = ""
    """Markdown: what else to know or, if no plan fits it, what to try."""


class Prerequisite(Strict):
    """Something to do before the first step, with the link or the command that does it."""

    title: Scalar
    """A word or two."""
    text: Scalar
    """One paragraph of Markdown. `{1}` stands for the first group of `matches`."""
    needs: str = ""
    """Only for plans that need this variable or program."""
    matches: str = ""
    """Only for plans in whose commands this Python regular expression is found."""
    optional: bool = False
    """The plan works without it, so it is folded."""

    @field_validator("matches")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"bad regular expression: {error}") from None
        return pattern


class Site(Strict):
    """The file `recipes/shared/site.yaml`."""

    format: Format
    """The version of this file format: 1."""
    first: Many[str] = ()
    """Recipes to list first, in this order; the others follow by name. The home page leads to the first plan
    that needs no GPU and has passed."""
    pages: Pages = Pages()
    """Titles and text for the generated pages."""
    sections: dict[str, Many[str]] = Field(default_factory=dict)
    """Sections of the navigation, each with patterns such as `manual/*.md` for its pages under `docs/`. A
    hand-written page that no pattern matches is listed under "More"."""
    folder: Name = "guidegen"
    """Where the pages go under `docs_dir`, in a site that has its own theme and navigation."""
    try_first: Many[str] = ()
    """The stand-ins to offer as "Try it on any CPU", one for each recipe; by default its first that needs no
    GPU. Other stand-ins are left out of the picker, and reached from the evidence."""
    families: Many[str] = ()
    """Patterns such as `big-*` for models that count as one, in a card's list and when a picker points to
    another recipe."""
    cards: tuple[Card, ...] = ()
    """What the page of hardware lists."""
    other_cards: Scalar = "This guide has no plan for it."
    """Markdown for "My card is not listed", where a search for any other card leads."""
    prerequisites: tuple[Prerequisite, ...] = ()
    """What a plan lists under "Before you start"."""
    gather_files: bool = False
    """Save the `files` of a plan's steps in one block, at the first that has any. Use it if no step minds
    finding a later step's files in its folder."""
    manual: bool = False
    """Also write guidegen's recipe reference and JSON Schema, in `docs/manual/`."""


def load_site(shared: Path, recipes: Collection[str] | None = None) -> Site:
    if not (path := yaml_file(shared / "site")):
        return Site(format=1)
    site, document = load_document(path, Site)
    for index, name in enumerate(site.first):
        if recipes is not None and name not in recipes:
            raise BadInput(
                document.fault(f"no recipe is named '{name}'{near_miss(name, recipes)}", "first", index)
            )
    return site
