"""Results of steps with `outputs`, shared between the runs of one work folder.

A result stays in the folder of the run that made it, and later runs mirror it. Its entry is written last
and atomically, so a step that was cut short leaves none.
"""

import contextlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from guidegen.evidence.record import StepResult, Stored
from guidegen.evidence.store import write_atomically
from guidegen.run.contents import signature
from guidegen.run.mirror import mirror
from guidegen.run.work import RunFolder, run_folder


class Entry(Stored):
    folder: str
    """Absolute: an output that names its own path is no use once the work folder has moved."""
    outputs: tuple[str, ...]
    signature: str
    plan: str
    result: StepResult
    family: str = ""
    """Shared by the installs that differ only in their pins."""
    base: "Entry | None" = None
    """The install that this one links packages from."""

    @property
    def first_output(self) -> Path:
        return Path(self.folder, self.outputs[0])

    @property
    def is_intact(self) -> bool:
        same = bool(self.signature) and signature(Path(self.folder), self.outputs) == self.signature
        return same and (self.base is None or self.base.is_intact)


def read_entry(path: Path) -> Entry | None:
    try:
        return Entry.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


class Results:
    """One run's use of the shared results."""

    def __init__(self, work: Path, run: RunFolder, *, rehearsal: bool = False) -> None:
        self.in_use: dict[str, Entry] = {}
        """What this run has taken or offered, by key."""
        # A rehearsal may take what a real run has made, but offers nothing where one would look.
        self._suffixes = ("-rehearsal", "") if rehearsal else ("",)
        self._work = work
        self._store = work / "results"
        self._run = run
        self._used: list[tuple[Entry, Path, str, bool]] = []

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
        family: str = "",
        base: Entry | None = None,
    ) -> None:
        entry = Entry(
            folder=str(self._run.plan),
            outputs=outputs,
            signature=signature(self._run.plan, outputs, settle=True),
            plan=plan,
            result=result.model_copy(update={"made_at": datetime.now(UTC)}),
            family=family,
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

    def of_family(self, family: str) -> list[Entry]:
        """The installs of this family that were made from nothing."""
        paths = (path for end in self._suffixes for path in self._store.glob(f"{'?' * 32}{end}.json"))
        entries = filter(None, map(read_entry, paths))
        return [e for e in entries if e.family == family and not e.base and self._is_usable(e)]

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

    def _is_usable(self, entry: Entry) -> bool:
        return Path(entry.folder).is_relative_to(self._work) and entry.is_intact

    def _note_use(self, key: str, stored: Path, entry: Entry) -> None:
        self.in_use[key] = entry
        path = stored.with_suffix(".users")
        earlier = path.read_text().split() if path.exists() else []
        live = [name for name in earlier if run_folder(self._work, name).is_live]
        path.write_text(users := " ".join([*live, self._run.path.name]))
        self._used.append((entry, path, users, bool(live)))

    @property
    def were_disturbed(self) -> bool:
        """Whether a result changed while another run had it too, and may have been the writer."""
        return any(
            (shared or path.read_text() != users) and not entry.is_intact
            for entry, path, users, shared in self._used
        )
