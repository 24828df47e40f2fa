"""`signoffs.yaml`: what people have signed off, and the blockers that they have waived."""

import io
import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock
from pydantic import AfterValidator, BeforeValidator, Field

from guidegen.evidence.store import write_atomically
from guidegen.plan.model import Plan, digest
from guidegen.project import Project, yaml_file
from guidegen.recipe.document import load_document
from guidegen.recipe.fields import Format, Link, Many, Name, Scalar, Strict


def _day(value: Any) -> Any:
    # Left to itself, pydantic would read `20270131` as seconds since 1970.
    if isinstance(value, str) and not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        raise ValueError(f"'{value}' is not a date; write it like 2027-01-31")
    return value


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("this can't be empty")
    return text


Day = Annotated[date, BeforeValidator(_day)]
Words = Annotated[Scalar, AfterValidator(_filled)]
_EmptyIsNone = BeforeValidator(lambda value: () if value in ("", "null", "~") else value)


class SignOff(Strict):
    """A person's word that a manual item was done."""

    item: Name
    """The id of the policy's item."""
    release: Words
    """The release that it was done for."""
    fingerprint: Words
    """Of the plans that the item covers. The sign-off lapses when it changes."""
    by: Words
    """Who did it."""
    date: Day
    """When."""
    note: Scalar = ""
    """What they saw."""


class Waiver(Strict):
    """A decision to ship in spite of a blocker."""

    waives: Many[Words] = Field(min_length=1)
    """The ids of the blockers."""
    release: Words
    """The release that it holds for, with its candidates."""
    reason: Words
    """Why it can ship anyway."""
    link: Link
    """Where that was decided, or where the fix is tracked."""
    owner: Words
    """Who answers for it."""
    expires: Day
    """The last day on which it holds, in UTC."""


class SignOffs(Strict):
    """`signoffs.yaml`, beside `recipes/`."""

    format: Format
    """The version of this file format: 1."""
    signoffs: Annotated[tuple[SignOff, ...], _EmptyIsNone] = ()
    """Written by `guidegen checklist --sign`."""
    waivers: Annotated[tuple[Waiver, ...], _EmptyIsNone] = ()
    """Written by hand."""


def signoffs_path(project: Project) -> Path:
    return yaml_file(project.root / "signoffs") or project.root / "signoffs.yaml"


def load_signoffs(path: Path) -> SignOffs:
    return load_document(path, SignOffs)[0] if path.exists() else SignOffs(format=1)


def fingerprint_of(plans: Iterable[Plan]) -> str:
    """What a sign-off for these plans is tied to. Files hold it, so it must stay as it is."""
    return digest(sorted(plan.fingerprint for plan in plans))[:16]


def add_signoffs(project: Project, signoffs: Iterable[SignOff]) -> Path:
    """Add to the file, keeping its comments and all its earlier entries."""
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 110
    path = signoffs_path(project)
    project.work.mkdir(parents=True, exist_ok=True)
    with FileLock(project.work / "signoffs.lock"):
        load_signoffs(path)  # a file with a fault is left as it is
        content: Any = yaml.load(path.read_bytes()) if path.exists() else {"format": 1}
        if not content.get("signoffs"):
            content["signoffs"] = []
        content["signoffs"].extend(signoff.model_dump(exclude_defaults=True) for signoff in signoffs)
        stream = io.StringIO()
        yaml.dump(content, stream)
        write_atomically(path.resolve(), stream.getvalue().replace("\r\n", "\n").encode())
    return path
