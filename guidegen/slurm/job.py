"""One plan's job: its folder, its progress and what came of it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from guidegen.evidence.entries import entry_of, read_entries
from guidegen.evidence.record import Record
from guidegen.evidence.status import Result, result_of
from guidegen.plan.model import Plan
from guidegen.slurm.client import JobState

_STEP_LINE = re.compile(r"^  ((?:passed|failed|reused|rehearsed|skipped|not run) +.*)\n", re.MULTILINE)
_RECORDING_EXITS = (0, 1, 3)
_ENDINGS = {"TIMEOUT": "ran out of time", "CANCELLED": "was cancelled", "OUT_OF_MEMORY": "ran out of memory"}


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def script(self) -> Path:
        return self.path / "job.sh"

    @property
    def log(self) -> Path:
        return self.path / "job.log"

    @property
    def evidence(self) -> Path:
        """Apart from the project's, which gets the record only once Slurm has said how the job ended."""
        return self.path / "evidence"

    def output(self) -> str:
        try:
            return self.log.read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def finished_steps(self) -> list[str]:
        return _STEP_LINE.findall(self.output())

    def record(self) -> Record | None:
        """Of the run or of the rehearsal, whichever the job was."""
        loaded = (entry.load([]) for entry in read_entries(self.evidence)[0])
        return next((record for record in loaded if isinstance(record, Record)), None)


def ended_in_order(state: JobState) -> bool:
    """Whether guidegen itself ended the job, with an exit status that follows a record."""
    exited = os.WIFEXITED(state.wait_status) and os.WEXITSTATUS(state.wait_status) in _RECORDING_EXITS
    return exited and state.name in ("COMPLETED", "FAILED")


def result_of_job(plan: Plan, job: str, folder: JobFolder, state: JobState | None) -> Result:
    """`state` is None if Slurm has forgotten the job. Only a run that reached its end leaves a record."""
    record = folder.record() if state is None or ended_in_order(state) else None
    if record and entry_of(record).fingerprint == plan.fingerprint:
        return result_of(plan, [record])
    if record:
        return Result(
            plan, "failed", f"job {job} ran other commands: the recipe changed after it was submitted"
        )
    return Result(plan, "failed", f"job {job} {_ending(state, folder)}")


def _ending(state: JobState | None, folder: JobFolder) -> str:
    if state is None:
        return "was lost, and left no record"
    if state.name not in ("COMPLETED", "FAILED"):
        return f"{_ENDINGS.get(state.name, 'was ended by Slurm')} ({state.name})"
    if not folder.log.exists():
        return "wrote no output; does its node share the work folder?"
    if os.WIFSIGNALED(state.wait_status):
        return f"was killed by signal {os.WTERMSIG(state.wait_status)}"
    last_words = "".join(f": {line}" for line in folder.output().strip().splitlines()[-1:])
    return f"exited with status {os.WEXITSTATUS(state.wait_status)}, and left no record{last_words}"
