"""One plan's job, through sbatch, squeue and scancel. Nothing here needs Slurm's accounting."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.evidence.record import Record
from guidegen.evidence.result import Result, result_of
from guidegen.evidence.store import entry_of, read_entries
from guidegen.plan.model import Plan

_TIME_LIMIT = 120

# A user's habits for their own jobs, which would hide ours from us, prompt, block or multiply them.
_HABITS = re.compile(r"SQUEUE_\w+|SCANCEL_\w+|SBATCH_(WAIT|ARRAY_INX|CLUSTERS|ERROR)|SLURM_CLUSTERS")
# These speak of the submitting host's GPUs.
_DEVICES = re.compile(r"(ROCR|HIP|CUDA)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL")

# sbatch exits 1 for every refusal, so only its words tell a request that is too much from a wrong setting.
_TOO_MUCH = re.compile(
    "Requested (node|partition) configuration|Invalid generic resource|Invalid feature specification"
    "|More processors requested|can not be satisfied|Requested time limit is invalid|violates accounting/QOS"
)
# Why Slurm accepts a job, and then keeps it waiting for ever.
_NEVER = re.compile(
    r"BadConstraints|PartitionTimeLimit|MaxMemPerLimit|Invalid(Account|QOS)"
    r"|(Assoc|QOS)Max\w+Per(Job|Node)\w*|QOSMin\w+|(QOS|Account)NotAllowed"
)
# PartitionConfig is also the first reason for a partition that is only down. The scheduler's next pass, by
# default within a minute, corrects that.
_SETTLING = 90
_ENDED = set(
    "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED REVOKED TIMEOUT".split()  # noqa: SIM905
)


class SlurmError(Exception):
    """One of Slurm's commands failed. The message is Slurm's."""


class Unmeetable(SlurmError):
    """No node can meet the request."""


@dataclass(frozen=True)
class JobState:
    name: str
    reason: str = ""
    node: str = ""
    wait_status: int = 0

    @property
    def has_ended(self) -> bool:
        return self.name in _ENDED

    def will_never_start(self, unchanged_for: float) -> bool:
        settled = self.reason == "PartitionConfig" and unchanged_for > _SETTLING
        return self.name == "PENDING" and (settled or bool(_NEVER.fullmatch(self.reason)))


def require_slurm() -> None:
    for program in ("sbatch", "squeue", "scancel"):
        if not shutil.which(program):
            raise BadInput(f"--slurm: {program} is not on PATH; run this on a host that submits Slurm jobs")


def submit(script: Path, request: Sequence[str], *, name: str, comment: str, log: Path) -> str:
    """The new job's id. It starts in the current folder, with this process's environment."""
    own = [
        *("--parsable", "--nodes=1", "--ntasks=1", "--export=ALL", "--no-requeue"),
        *(f"--job-name={name}", f"--comment={comment}", f"--output={str(log).replace('%', '%%')}"),
    ]
    try:
        answer = _call("sbatch", *request, *own, str(script))  # of two values for an option, the last wins
    except SlurmError as error:
        raise (Unmeetable(str(error)) if _TOO_MUCH.search(str(error)) else error) from None
    if not (job := re.search(r"^(\d+)(;.*)?$", answer, re.MULTILINE)):
        raise SlurmError(f"sbatch gave no job id: {answer.strip()!r}")
    return job[1]


def job_states(name: str) -> dict[str, JobState]:
    """By id, this user's jobs of that name. Slurm forgets a job some minutes after it ends."""
    fields = ",".join(f"{field}:|" for field in ("JobID", "State", "Reason", "NodeList", "exit_code"))
    lines = _call("squeue", "--noheader", "--all", "--states=all", *_only(name), f"--Format={fields}")
    rows = ([field.strip() for field in line.split("|")] for line in lines.splitlines() if "|" in line)
    return {job: JobState(state, why, node, _wait_status(code)) for job, state, why, node, code, _ in rows}


def _wait_status(exit_code: str) -> int:
    """Slurm 22.05 prints the wait status itself. Later ones print STATUS:SIGNAL, or nothing if unset."""
    if not (numbers := re.fullmatch(r"(-?\d*)(?::(\d+))?", exit_code)):
        raise SlurmError(f"squeue gave {exit_code!r} as an exit code")
    return int(numbers[1] or 0) << 8 | int(numbers[2]) if numbers[2] else int(numbers[1] or 0)


def cancel(name: str, *jobs: str) -> None:
    """Cancel these of this user's jobs of that name, or all of them."""
    _call("scancel", "--quiet", *_only(name), *jobs)


def _only(name: str) -> list[str]:
    return [f"--user={os.getuid()}", f"--name={name}"]


def _call(*command: str) -> str:
    environment = {k: v for k, v in os.environ.items() if not (_HABITS.fullmatch(k) or _DEVICES.fullmatch(k))}
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
            start_new_session=True,  # Ctrl-C must not cut a submission short, or the job could be missed
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} did not answer in {_TIME_LIMIT} s") from None
    if done.returncode:
        lines = (re.sub(r"^\w+: (error: |fatal: )?", "", line) for line in done.stderr.splitlines())
        raise SlurmError("; ".join(filter(None, lines)) or f"{command[0]} exited with {done.returncode}")
    return done.stdout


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
    if state and ended_in_order(state) and os.WEXITSTATUS(state.wait_status) == 3:  # as with no Landlock
        return Result(plan, "skipped", f"job {job}: {' '.join(folder.output().strip().splitlines()[-2:])}")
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
