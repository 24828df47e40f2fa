"""What a bundle says of itself."""

from typing import Literal

from pydantic import Field

from guidegen.evidence.record import Record, Rehearsal, Stored
from guidegen.findings.rules import Rule
from guidegen.plan.model import Plan
from guidegen.recipe.fields import Format

CARRIED = "carried/"
WHEELS = "wheels/"


class FarHost(Stored):
    """What the wheels are chosen for."""

    python: str
    machine: str
    glibc: str
    """The oldest that will do."""


class Member(Stored):
    sha256: str
    executable: bool = False


class Manifest(Stored):
    format: Format
    kind: Literal["bundle"] = "bundle"
    far: FarHost
    plan: Plan
    built: Record | Rehearsal
    """Of the first part. It holds the plan's fingerprint."""
    rules: tuple[Rule, ...] = ()
    """To explain a failure on the far host."""
    files: dict[str, Member] = Field(default_factory=dict)
    """Every other file of the archive, by its name there."""
    folders: tuple[str, ...] = ()
    """The carried folders, since one may be empty."""
