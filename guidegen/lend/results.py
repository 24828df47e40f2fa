"""The one file that a lender sends back, and its way into the evidence."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from pydantic import Field, ValidationError

from guidegen.errors import BadInput
from guidegen.evidence.record import Record, Rehearsal, Stored
from guidegen.evidence.scrub import Scrubber
from guidegen.evidence.store import first_error, save, write_atomically
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.plan.model import Plan, digest
from guidegen.recipe.fields import Format
from guidegen.run.record import Outcome, PartOutcome, scrubber_for

_KIND: Final = "gpu-results"
_LOG_BYTES = 100_000


class GpuResults(Stored):
    kind: Literal["gpu-results"]
    format: Format
    host: Host
    findings: tuple[Finding, ...] = ()
    """What the last call's checks found wrong with the host."""
    stopped: str = ""
    """The step that the last call was stopped in, and after how long. It may have hung."""
    records: tuple[Annotated[Record | Rehearsal, Field(discriminator="kind")], ...] = ()
    logs: dict[str, str] = Field(default_factory=dict)
    """By a failed run's id, or where a run was stopped, the end of its log. The host will soon be gone."""


def read_results(path: Path) -> GpuResults:
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise BadInput(f"{path} is cut off, or is not what `guidegen gpu` writes") from None
    if not isinstance(data, dict) or data.get("kind") != _KIND:
        raise BadInput(f"{path} is not what `guidegen gpu` writes")
    try:
        results = GpuResults.model_validate(data)
    except ValidationError as error:
        raise BadInput(f"{path} can't be read: {first_error(error)}") from None
    if data.pop("sha256", None) != digest(data):
        raise BadInput(f"{path} has changed since it was written: its checksum differs; copy it again")
    return results


@dataclass
class ResultsFile:
    """It is whole on the disk after each change, and keeps the records of earlier calls."""

    path: Path
    results: GpuResults

    @classmethod
    def open(cls, path: Path, host: Host, findings: list[Finding]) -> "ResultsFile":
        file = cls(path, read_results(path) if path.exists() else GpuResults(kind=_KIND, format=1, host=host))
        scrub = Scrubber()
        scrubbed = tuple(Finding(kind=finding.kind, message=scrub(finding.message)) for finding in findings)
        file.update(host=host, findings=scrubbed)
        return file

    def add(self, outcome: Outcome) -> None:
        logs = dict(self.results.logs)
        if outcome.record.findings:
            logs[outcome.record.id] = _end_of_log(outcome.result.plan, outcome.parts)
        self.update(records=(*self.results.records, outcome.record), logs=logs)

    def add_stop(self, where: str, plan: Plan, part: PartOutcome) -> None:
        self.update(stopped=where, logs=self.results.logs | {where: _end_of_log(plan, [part])})

    def update(self, **changes: Any) -> None:
        self.results = self.results.model_copy(update=changes)
        data = self.results.model_dump(mode="json")
        write_atomically(self.path, json.dumps(data | {"sha256": digest(data)}, indent=1).encode() + b"\n")


def _end_of_log(plan: Plan, parts: Sequence[PartOutcome]) -> str:
    log = parts[-1].log
    if not log.exists():
        return ""
    with log.open("rb") as stream:
        if stream.seek(max(0, log.stat().st_size - _LOG_BYTES)):
            stream.readline()  # half of a secret or a path would not be known for one
        return scrubber_for(plan, parts)(stream.read().decode(errors="replace"))


def add_to_evidence(record: Record, evidence: Path) -> bool:
    """False if it was there. Like a file that is copied in, it goes by its date and follows no other."""
    if any(evidence.rglob(f"{record.id}.json")):
        return False
    save(record, evidence / "rehearsals" if isinstance(record, Rehearsal) else evidence)
    return True
