"""The evidence folder: one JSON file for each run, so that folders from many hosts merge by copying."""

import os
import secrets
from datetime import datetime
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from guidegen.errors import Fault
from guidegen.evidence.entries import damage, entry_of, read_entries
from guidegen.evidence.record import Record, Rehearsal

Model = TypeVar("Model", bound=BaseModel)


class Named(Protocol):
    @property
    def id(self) -> str: ...

    def model_dump_json(self, *, indent: int) -> str: ...


def new_id(slug: str, moment: datetime) -> str:
    name = slug.encode()[:150].decode(errors="ignore").lstrip(".+-")
    return f"{name}_{moment:%Y%m%dT%H%M%SZ}_{secrets.token_hex(5)}"


def write_atomically(path: Path, data: bytes) -> None:
    """Leave the whole of `data` at `path`, or leave `path` as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(record: Named, folder: Path) -> Path:
    path = folder / f"{record.id}.json"
    write_atomically(path, record.model_dump_json(indent=1).encode() + b"\n")
    return path


def keep(record: Record, evidence: Path) -> Record:
    """Add a run or a rehearsal to the evidence, and give it as it was stored.

    A record that is there already came before this one, whatever its date says. That is noted now,
    since nothing can tell it later.
    """
    earlier, _ = read_entries(evidence, named=record.id.rsplit("_", 2)[0])
    own = entry_of(record)
    alike = (entry for entry in earlier if (entry.kind, entry.subject) == (own.kind, own.subject))
    follows = {entry.id for entry in alike if entry.finished > own.finished}
    record = record.model_copy(update={"follows": tuple(sorted({*record.follows, *follows} - {record.id}))})
    save(record, evidence / "rehearsals" if isinstance(record, Rehearsal) else evidence)
    return record


def read_all(folder: Path, model: type[Model]) -> tuple[list[Model], list[Fault]]:
    """Every JSON file directly in `folder`, and a fault for each that is damaged."""
    found, damaged = [], []
    for path in sorted(folder.glob("*.json")):
        try:
            found.append(model.model_validate_json(path.read_bytes()))
        except (ValidationError, OSError) as error:
            damaged.append(damage(str(path), error))
    return found, damaged


def read_records(folder: Path) -> tuple[list[Record], list[Fault]]:
    """Every real run under `folder`, in full."""
    entries, damaged = read_entries(folder)
    loaded = [entry.load(damaged) for entry in entries if entry.kind == "run"]
    return [record for record in loaded if isinstance(record, Record)], damaged
