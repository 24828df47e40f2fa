"""Results of steps with `outputs`, shared between the runs of one work folder; and the space that they use.

A result stays in the folder of the run that made it, and later runs mirror it. Its entry is written last
and atomically, so a step that was cut short leaves none.
"""

import contextlib
import os
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from guidegen.digests import signature
from guidegen.errors import BadInput
from guidegen.evidence.record import StepResult, Stored
from guidegen.evidence.store import write_atomically
from guidegen.workspace.runs import RunFolder, clear_killed_runs, hold, lasting_cache, run_folder, run_folders

_FILE_BYTES = 4_000_000
_ALL_BYTES = 200_000_000


def mirror(original: Path, copy: Path) -> None:
    """Folders are made anew, or `..` would lead into the old run. Small files are copied, the rest linked."""
    if copy.exists() and copy.samefile(original):
        return
    _make_way(copy)
    _mirror(original, copy, _ALL_BYTES)


def move_output(original: Path, target: Path) -> None:
    _make_way(target)
    shutil.move(original, target)


def _make_way(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)


def _mirror(original: Path, copy: Path, allowance: int) -> int:
    if not original.is_symlink():
        # A virtual environment knows its own path, so it is linked whole.
        if original.is_dir() and not (original / "pyvenv.cfg").exists():
            copy.mkdir()
            for child in sorted(original.iterdir()):
                allowance = _mirror(child, copy / child.name, allowance)
            return allowance
        if original.is_file() and (size := original.stat().st_size) <= min(_FILE_BYTES, allowance):
            shutil.copy2(original, copy)
            return allowance - size
    copy.symlink_to(original)
    return allowance


class CachedResult(Stored):
    folder: str
    """Absolute: an output that names its own path is no use once the work folder has moved."""
    outputs: tuple[str, ...]
    signature: str
    plan: str
    result: StepResult
    family: str = ""
    """Its `seed.install_key`, which installs share that differ only in their pins."""
    base: "CachedResult | None" = None
    """The install that this one links packages from."""

    @property
    def first_output(self) -> Path:
        return Path(self.folder, self.outputs[0])

    @property
    def paths(self) -> list[Path]:
        return [Path(self.folder, output) for output in self.outputs]

    @property
    def is_intact(self) -> bool:
        same = bool(self.signature) and signature(Path(self.folder), self.outputs) == self.signature
        return same and (self.base is None or self.base.is_intact)


def read_entry(path: Path) -> CachedResult | None:
    try:
        return CachedResult.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


class Results:
    """One run's use of the shared results."""

    def __init__(self, work: Path, run: RunFolder, *, rehearsal: bool = False) -> None:
        self.in_use: dict[str, CachedResult] = {}
        """What this run has taken or offered, by key."""
        # A rehearsal may take what a real run has made, but offers nothing where one would look.
        self._suffixes = ("-rehearsal", "") if rehearsal else ("",)
        self._work = work
        self._store = work / "results"
        self._run = run
        self._used: list[tuple[CachedResult, Path, str, bool]] = []

    @contextlib.contextmanager
    def turn(self, key: str, wait: Callable[[], None]) -> Iterator[None]:
        """Only one run at a time makes or takes a result; the others wait."""
        from filelock import FileLock, Timeout

        self._store.mkdir(exist_ok=True)
        lock = FileLock(self._store / f"{key}.lock", blocking=False)
        while not lock.is_locked:
            try:
                lock.acquire()
            except Timeout:
                wait()
        try:
            yield
        finally:
            lock.release()

    def take(self, key: str) -> StepResult | None:
        """Mirror the result in this run's folder, if there is one and it is as it was made."""
        for path in self._paths(key):
            if (entry := read_entry(path)) and self._is_usable(entry):
                for output in entry.outputs:
                    mirror(Path(entry.folder, output), self._run.plan / output)
                self._note_use(key, path, entry)
                return entry.result
        return None

    def offer(
        self,
        key: str,
        plan: str,
        outputs: tuple[str, ...],
        result: StepResult,
        install: str = "",
        base: CachedResult | None = None,
    ) -> None:
        entry = CachedResult(
            folder=str(self._run.plan),
            outputs=outputs,
            signature=signature(self._run.plan, outputs, settle=True),
            plan=plan,
            result=result.model_copy(update={"made_at": datetime.now(UTC)}),
            family=install,
            base=base,
        )
        path = self._paths(key)[0]
        with contextlib.suppress(OSError):  # on a full disk the run still counts, and is only not shared
            self._note_use(key, path, entry)
            write_atomically(path, entry.model_dump_json().encode())

    def withdraw(self, key: str) -> None:
        """The step has failed, so what it once made no longer shows that it works."""
        for path in self._paths(key):
            path.unlink(missing_ok=True)

    def installs(self, install: str) -> list[CachedResult]:
        """Those with this `seed.install_key` that were made from nothing."""
        found = []
        for suffix in self._suffixes:
            for path in self._store.glob(f"{'?' * 32}{suffix}.json"):
                entry = read_entry(path)
                if entry and entry.family == install and not entry.base and self._is_usable(entry):
                    found.append(entry)
        return found

    def mask(self, hide: Callable[[str], str]) -> None:
        """A later step may have made a secret of what this run's entries quote."""
        for entry, users, _, _ in self._used:
            quoted = {
                "excerpt": hide(entry.result.excerpt),
                "notices": tuple(map(hide, entry.result.notices)),
            }
            result, path = entry.result.model_copy(update=quoted), users.with_suffix(".json")
            if result != entry.result and read_entry(path) == entry:
                write_atomically(path, entry.model_copy(update={"result": result}).model_dump_json().encode())

    def _paths(self, key: str) -> list[Path]:
        return [self._store / f"{key}{suffix}.json" for suffix in self._suffixes]

    def _is_usable(self, entry: CachedResult) -> bool:
        return Path(entry.folder).is_relative_to(self._work) and entry.is_intact

    def _note_use(self, key: str, stored: Path, entry: CachedResult) -> None:
        self.in_use[key] = entry
        path = stored.with_suffix(".users")
        earlier = path.read_text().split() if path.exists() else []
        live = [name for name in earlier if run_folder(self._work, name).is_live]
        users = " ".join([*live, self._run.path.name])
        path.write_text(users)
        self._used.append((entry, path, users, bool(live)))

    @property
    def were_disturbed(self) -> bool:
        """Whether a result changed while another run had it too, and may have been the writer."""
        return any(
            (shared or path.read_text() != users) and not entry.is_intact
            for entry, path, users, shared in self._used
        )


@dataclass(frozen=True)
class RunSpace:
    """One run's folder, which holds the results that it made."""

    folder: Path
    size: int
    last_used: float
    results: dict[Path, CachedResult]


def _size(folder: Path) -> int:
    """As `du` counts it: links and the holes of sparse files take nothing."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                size += os.lstat(f"{parent}/{name}").st_blocks * 512
            except FileNotFoundError:
                continue  # a live run has removed it
    return size


def space_used(work: Path) -> list[RunSpace]:
    """The largest first."""
    results: dict[str, dict[Path, CachedResult]] = defaultdict(dict)
    for path in work.glob("results/*.json"):
        if entry := read_entry(path):
            results[Path(entry.folder).parent.name][path] = entry
    uses = []
    for run in run_folders(work):
        made = results[run.path.name]
        stamps = (run.path, run.log, *(path.with_suffix(".users") for path in made))
        last_used = max(stamp.stat().st_mtime for stamp in stamps if stamp.exists())
        uses.append(RunSpace(run.path, _size(run.path), last_used, made))
    return sorted(uses, key=lambda use: -use.size)


def cache_size(work: Path) -> int:
    return _size(lasting_cache(work))


def _remove(folder: Path) -> None:
    """Tools such as Go leave folders that their owner may not write to."""
    folder.chmod(stat.S_IRWXU)
    for parent, names, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in names):
            if not inner.is_symlink():
                inner.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)


def free(work: Path, unused_for: float = 0) -> list[RunSpace]:
    """Remove the runs that nothing has used for that many seconds. With the last go the downloads."""
    if not run_folders(work):
        return []
    try:
        with hold(work, alone=True):
            clear_killed_runs(work)
            old = [use for use in space_used(work) if time.time() - use.last_used >= unused_for]
            for use in old:
                for entry in use.results:
                    for suffix in (".json", ".users", ".lock"):
                        entry.with_suffix(suffix).unlink(missing_ok=True)
                _remove(use.folder)
            if not run_folders(work) and lasting_cache(work).is_dir():  # a result may link into it
                _remove(lasting_cache(work))
            return old
    except BlockingIOError:
        raise BadInput(f"a run is using {work}; nothing was removed") from None
