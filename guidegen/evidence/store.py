"""The evidence folder: one JSON file for each run, so that folders from many hosts merge by copying.

An `Entry` is the little that sorts a record, which is read in full only if it can decide.
All of it is read from the file each time. Neither a file's name, nor its date, nor an index is believed.
"""

import os
import secrets
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, NotRequired, Protocol, TypeVar

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from guidegen.errors import Fault, Place
from guidegen.evidence.audits import Audit
from guidegen.evidence.record import Record, Rehearsal, RunStatus, StepStatus
from guidegen.host.model import minor_version
from guidegen.project import record_files
from guidegen.recipe.fields import Format

Kind = Literal["run", "rehearsal", "audit"]
Subject = tuple[str, frozenset[tuple[str, str]]]
"""A recipe and a selection."""

_MODELS: dict[Kind, type[Record | Audit]] = {"run": Record, "rehearsal": Rehearsal, "audit": Audit}


class _Step(TypedDict):
    status: StepStatus


class _Gpu(TypedDict):
    architecture: str


class _Host(TypedDict):
    architecture: str
    gpus: NotRequired[list[_Gpu]]
    mock: NotRequired[str]
    python: NotRequired[str]


class _Source(TypedDict):
    candidate: NotRequired[str]


class _Finding(TypedDict):
    kind: str


class _Head(TypedDict):
    format: Format
    id: str
    recipe: str
    selection: dict[str, str]
    fingerprint: str
    finished: AwareDatetime
    candidate: NotRequired[bool]


class _AuditHead(_Head):
    kind: Literal["audit"]


class _RunHead(_Head):
    kind: NotRequired[Literal["run", "rehearsal"]]
    rehearsed: NotRequired[str]
    follows: NotRequired[tuple[str, ...]]
    failed_prefix: NotRequired[str]
    status: RunStatus
    hosts: list[_Host]
    wheel_source: NotRequired[_Source]
    steps: list[_Step]
    findings: NotRequired[list[_Finding]]


class Entry(NamedTuple):
    kind: Kind
    id: str
    subject: Subject
    fingerprint: str
    """Of the commands that ran: a rehearsal's are not the real plan's."""
    finished: datetime
    follows: tuple[str, ...]
    candidate: bool
    failed_prefix: str
    signature: str
    """Equal for runs that went the same way on the same kinds of host."""
    source: str | Record | Audit

    def load(self, damaged: list[Fault]) -> Record | Audit | None:
        """The whole record. If it can't be read, its fault is added to `damaged`."""
        if not isinstance(self.source, str):
            return self.source
        try:
            return _MODELS[self.kind].model_validate_json(Path(self.source).read_bytes())
        except (ValidationError, OSError) as error:
            if (fault := damage(self.source, error)) not in damaged:
                damaged.append(fault)
            return None


def first_error(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))


def damage(path: str, error: ValidationError | OSError) -> Fault:
    cause = error.strerror if isinstance(error, OSError) else first_error(error)
    return Fault(f"this record can't be read and does not count: {cause}", Place(path))


def entry_of(record: Record | Audit) -> Entry:
    return _entry(record.model_dump(), record, {})


def read_entries(folder: Path, named: str = "") -> tuple[list[Entry], list[Fault]]:
    """Of each record at any depth under `folder`, or of those whose file's name starts with `named`."""
    entries: list[Entry] = []
    damaged: list[Fault] = []
    shared: dict[Any, Any] = {}
    for path in _files(folder, named, damaged):
        try:
            entries.append(_entry(_head(_read(path)), path, shared))
        except (ValidationError, OSError) as error:
            damaged.append(damage(path, error))
    return entries, damaged


def _read(path: str) -> bytes:
    """A file object would cost more than the parsing does."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(descriptor, 1 << 16), b""))
    finally:
        os.close(descriptor)


_adapter = cache(TypeAdapter)


def _head(content: bytes) -> Any:
    """A union of the two would take twice as long for every run."""
    try:
        return _adapter(_RunHead).validate_json(content)
    except ValidationError as error:
        if not any(fault["loc"] == ("kind",) for fault in error.errors()):
            raise
        return _adapter(_AuditHead).validate_json(content)


def _files(folder: Path, named: str, damaged: list[Fault]) -> Iterator[str]:
    def unreadable(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            damaged.append(damage(error.filename, error))

    return (path for path in record_files(folder, unreadable) if path.rpartition("/")[2].startswith(named))


def _entry(head: Any, source: str | Record | Audit, shared: dict[Any, Any]) -> Entry:
    """`shared` holds one copy of each value that many records have."""
    kind = head.get("kind", "run")
    subject = head["recipe"], frozenset(head["selection"].items())
    fingerprint = head.get("rehearsed", head["fingerprint"])
    signature = "" if kind == "audit" else _signature(head)
    return Entry(
        kind,
        head["id"],
        shared.setdefault(subject, subject),
        shared.setdefault(fingerprint, fingerprint),
        head["finished"],
        head.get("follows", ()),
        bool(head.get("candidate") or head.get("wheel_source", {}).get("candidate")),
        head.get("failed_prefix", ""),
        shared.setdefault(signature, signature),
        source,
    )


def _signature(head: _RunHead) -> str:
    words = [head["status"], *[finding["kind"] for finding in head.get("findings", [])[:1]]]
    for host in head["hosts"]:
        words += ["on", host["architecture"], *[gpu["architecture"] for gpu in host.get("gpus", ())]]
        words += [host.get("mock", ""), minor_version(host.get("python", ""))]
    return " ".join(words + [step["status"] for step in head["steps"]])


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
