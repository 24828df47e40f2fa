"""The work folder: a folder for each run, and what is left of runs that were killed."""

import contextlib
import fcntl
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

RUN_VARIABLE = "GUIDEGEN_RUN"
"""Marks each process of a run, so that it can be found after guidegen and its reaper were both killed."""
RUN_NAME = r"\d{8}-\d{6}-[0-9a-f]{8}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def plan(self) -> Path:
        """The folder that the steps start in."""
        return self.path / "plan"

    @property
    def home(self) -> Path:
        return self.path / "home"

    @property
    def work(self) -> Path:
        return self.path.parent.parent

    @property
    def log(self) -> Path:
        return self.path / "run.log"

    @property
    def rcfile(self) -> Path:
        return self.path / "shell.rc"

    @property
    def _claim(self) -> Path:
        """Locked while the run lives, and removed when it ends in good order."""
        return self.work / "live" / self.path.name

    @property
    def is_live(self) -> bool:
        try:
            with self._claim.open("rb") as claim:
                fcntl.flock(claim, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False


def run_folder(work: Path, name: str) -> RunFolder:
    return RunFolder(work / "runs" / name)


def lasting_cache(work: Path) -> Path:
    """What every run has as its `~/.cache`. No folder of the user's is called so."""
    return work / "guidegen-cache"


def run_folders(work: Path) -> list[RunFolder]:
    """Only those that guidegen named, so that clearing a mistyped folder removes nothing of the user's."""
    return [RunFolder(path) for path in work.glob(f"runs/{'[0-9]' * 8}-{'[0-9]' * 6}-{'[0-9a-f]' * 8}")]


@contextlib.contextmanager
def hold(work: Path, *, alone: bool) -> Iterator[None]:
    """Runs hold the work folder together. Clearing it holds it alone, or raises `BlockingIOError`."""
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
        yield


@contextlib.contextmanager
def new_run(work: Path) -> Iterator[RunFolder]:
    # The name says nothing of the plan: some tools pick files by words anywhere in their path.
    folder = run_folder(work, f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}")
    with hold(work, alone=False):
        folder._claim.parent.mkdir(exist_ok=True)
        if {entry.name for entry in work.iterdir()} <= {"lock", "live"}:  # and so nothing of the user's
            (work / ".gitignore").write_text("*\n")
        clear_killed_runs(work)
        draft = folder._claim.with_name(f".{folder.path.name}")
        with draft.open("x") as claim:
            fcntl.flock(claim, fcntl.LOCK_EX)
            draft.rename(folder._claim)  # only now, or it could be seen unlocked and taken for dead
            try:
                folder.plan.mkdir(parents=True)
                yield folder
            finally:
                folder._claim.unlink(missing_ok=True)


@contextlib.contextmanager
def moved_to(work: Path, run: RunFolder) -> Iterator[None]:
    """Put a new run's steps and its home in another work folder, and leave links to them."""
    with new_run(work) as other:
        other.home.mkdir()
        run.plan.rmdir()
        run.plan.symlink_to(other.plan)
        run.home.symlink_to(other.home)
        yield


def clear_killed_runs(work: Path) -> None:
    folders = (run_folder(work, claim.name) for claim in (work / "live").glob("[0-9]*"))
    killed = [folder for folder in folders if not folder.is_live]
    if killed:
        end_processes({str(folder.path) for folder in killed})
    for folder in killed:
        folder._claim.unlink(missing_ok=True)


def end_processes(runs: set[str]) -> None:
    """Kill every process that carries the mark of one of these runs, and its descendants."""
    import psutil

    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        marked = []
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error):
                if (process := psutil.Process(pid)).environ().get(RUN_VARIABLE) in runs:
                    marked += [*process.children(recursive=True), process]
        if not marked:
            return
        for process in marked:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)
