"""The file that brings a record back, and the checks that let it into the evidence."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from guidegen.bundle.archive import Bundle, first_error
from guidegen.errors import BadInput
from guidegen.evidence.record import Record, Stored
from guidegen.evidence.store import write_atomically
from guidegen.plan.model import Plan, digest
from guidegen.recipe.document import read_bounded
from guidegen.recipe.fields import Format

_OPENING = b'{"kind":"bundle-result"'


class Envelope(Stored):
    kind: Literal["bundle-result"]
    format: Format
    bundle: str
    """The digest of the bundle that ran."""
    sha256: str
    """Of the record as data, so that other line ends or indentation change nothing."""
    record: dict[str, Any]


def write_result(path: Path, bundle: Bundle, record: Record) -> None:
    data = record.model_dump(mode="json")
    envelope = Envelope(
        kind="bundle-result", format=1, bundle=bundle.digest, sha256=digest(data), record=data
    )
    write_atomically(path, json.dumps(envelope.model_dump(), indent=1).encode() + b"\n")


def read_result(path: Path, bundle: Bundle) -> Record:
    """The record of a run of this very bundle."""
    content = read_bounded(path)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        if _OPENING.startswith(b"".join(content.split())[: len(_OPENING)]):
            raise BadInput(f"{path} is cut off or damaged; copy it again") from None
        data = None
    if not isinstance(data, dict) or data.get("kind") != "bundle-result":
        raise BadInput(f"{path} is not the result of a bundle's run")
    try:
        envelope = Envelope.model_validate(data)
        if digest(envelope.record) != envelope.sha256:
            raise BadInput(f"{path} has changed since it was written: its checksum differs; copy it again")
        record = type(bundle.manifest.built).model_validate(envelope.record)
    except ValidationError as error:
        raise BadInput(f"{path} can't be read: {first_error(error)}") from None
    if envelope.bundle != bundle.digest:
        digests = f"{envelope.bundle[:12]}, not {bundle.digest[:12]}"
        raise BadInput(f"{path} is the result of another bundle than {bundle.path}: {digests}")
    if _first_part(record, bundle) != _first_part(bundle.manifest.built, bundle) or len(record.hosts) != 2:
        raise BadInput(f"{path} does not continue the run that {bundle.path} was packed from")
    return record


def _first_part(record: Record, bundle: Bundle) -> tuple[Any, ...]:
    """All that the far host can't have changed. It may scrub more from the output, so that is left out."""
    built = record.steps[: len(bundle.manifest.plan.parts[0].steps)]
    plan = record.recipe, record.selection, record.fingerprint, [step.id for step in record.steps]
    return *plan, record.hosts[0], record.wheel_source, [step.status for step in built]


def current_plan(bundle: Bundle, plans: Sequence[Plan]) -> Plan:
    """The project's own plan, or rehearsal, that the bundle was packed from."""
    packed = bundle.manifest.plan
    plan = next((p for p in plans if (p.recipe, p.selection) == (packed.recipe, packed.selection)), None)
    if not plan:
        raise BadInput(f"{bundle.path} is for {packed.name}, which is no plan of this project")
    plan = (packed.rehearses and plan.rehearsal) or plan
    if plan.fingerprint != packed.fingerprint:
        raise BadInput(
            f"{bundle.path} was packed from other commands, scripts or pins than the recipe's; pack again"
        )
    return plan
