"""Ask installed tools about themselves, once for each install."""

import contextlib
import json
import os
import signal
import site
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any

from guidegen.evidence.store import write_atomically
from guidegen.plan.model import digest
from guidegen.run.settings import Cancelled, Settings
from guidegen.workspace.confinement import Confinement

TIME_LIMIT = 300.0
_INSIDE = Path(__file__).with_name("inside.py")


class NoAnswer(Exception):
    """Says nothing about the tool, and is not kept."""


@cache
def _asker() -> str:
    return digest(_INSIDE.read_text(encoding="utf-8"))


class Answers:
    """Those of an environment in the work folder are kept there, and the rest until the audit ends."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._work = settings.work.resolve()
        self._known: dict[str, Any] = {}

    def describe(self, python: Path, question: Mapping[str, Any], environment: Mapping[str, str]) -> Any:
        """What `inside.py` says of a module or a console script."""
        key = self._key(python, question, environment)
        if (answer := self._recall(key)) is None:
            answer = self._keep(key, _ask_inside(python, question, environment, self._settings))
        return answer

    def imports(
        self, python: Path, statements: Sequence[str], folders: Sequence[str], environment: Mapping[str, str]
    ) -> list[dict[str, str]]:
        """What is wrong with each import statement. Those that are new are tried in one process."""
        keys = {s: self._key(python, {"import": s, "folders": folders}, environment) for s in statements}
        if new := [statement for statement, key in keys.items() if self._recall(key) is None]:
            answers = _ask_inside(python, {"imports": new, "folders": folders}, environment, self._settings)
            for statement, answer in zip(new, answers, strict=True):
                self._keep(keys[statement], answer)
        return [self._recall(keys[statement]) for statement in statements]

    def output(
        self,
        program: Path,
        arguments: Sequence[str],
        files: Mapping[str, str],
        environment: Mapping[str, str],
    ) -> tuple[int, str]:
        """The exit status and output of a program, in a scratch folder that holds `files`."""
        key = self._key(program, {"arguments": arguments, "files": files}, environment)
        if (answer := self._recall(key)) is None:
            with tempfile.TemporaryDirectory() as scratch:
                for name, text in files.items():
                    Path(scratch, name).write_text(text, encoding="utf-8")
                answer = self._keep(
                    key, _run([str(program), *arguments], Path(scratch), environment, self._settings)
                )
        return answer[0], answer[1]

    def _key(self, program: Path, question: Mapping[str, Any], environment: Mapping[str, str]) -> str:
        # A virtual environment's `python` is a link to the host's, so only its folder is resolved.
        home = program.parent.resolve()
        packages = [folder.stat().st_mtime_ns for folder in home.parent.glob("lib/*/site-packages")]
        settings = {
            name: value for name, value in environment.items() if name in ("PYTHONPATH", "PYTHONHOME")
        }
        key = digest([_asker(), str(home / program.name), packages, settings, question])[:40]
        ours = home.is_relative_to(self._work) and (home.parent / "pyvenv.cfg").is_file()
        # Modules outside the environment can change unseen. A key that starts with a dash is not stored.
        return key if ours and not question.get("folders") and "PYTHONPATH" not in settings else f"-{key}"

    def _recall(self, key: str) -> Any:
        if key not in self._known and not key.startswith("-"):
            with contextlib.suppress(OSError, ValueError):  # then the tool is asked again
                self._known[key] = json.loads((self._work / "answers" / f"{key}.json").read_bytes())["answer"]
        return self._known.get(key)

    def _keep(self, key: str, answer: Any) -> Any:
        self._known[key] = answer
        # A failure may have been the host's, such as a lack of memory, so the next audit asks again.
        failed = answer[0] if isinstance(answer, tuple) else answer.keys() & {"broken", "undecided"}
        if not key.startswith("-") and not failed:
            data = json.dumps({"format": 1, "answer": answer})
            write_atomically(self._work / "answers" / f"{key}.json", data.encode())
        return answer


def _ask_inside(
    python: Path, question: Mapping[str, Any], environment: Mapping[str, str], settings: Settings
) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "question.json").write_text(json.dumps(question))
        status, output = _run([str(python), "-B", str(_INSIDE)], Path(scratch), environment, settings)
        try:
            return json.loads(Path(scratch, "reply.json").read_bytes())
        except (OSError, ValueError):
            last = output.strip().rpartition("\n")[2][:200]
            raise NoAnswer(f"it ended with status {status} and no answer: {last}") from None


def _run(
    command: Sequence[str], scratch: Path, environment: Mapping[str, str], settings: Settings
) -> tuple[int, str]:
    """With the scratch folder as its home too, so that its caches and temporary files go there."""
    kept = {name: value for name, value in environment.items() if not name.startswith("XDG_")}
    homes = {"PYTHONUSERBASE": site.getuserbase(), "HOME": str(scratch), "TMPDIR": str(scratch)}
    confinement = Confinement() if settings.unconfined else Confinement.to(scratch, settings.work / "runs")
    with tempfile.TemporaryFile() as output:
        try:
            status = confinement.call(
                lambda: run_within(TIME_LIMIT, command, scratch, kept | homes, output, settings.cancel)
            )
        except OSError as error:
            raise NoAnswer(f"it can't be started: {error.strerror}") from None
        if status is None:
            raise NoAnswer(f"it gave no answer in {TIME_LIMIT:g} s")
        if status in (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT):
            raise NoAnswer("it was killed")
        output.seek(0)
        return status, output.read().decode(errors="replace")


def run_within(
    limit: float,
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    output: IO[bytes],
    cancel: threading.Event,
) -> int | None:
    """The exit status of a program, or None if it ran out of time. Its process group ends with it."""
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    deadline = time.monotonic() + limit
    try:
        while process.poll() is None and time.monotonic() < deadline:
            if cancel.wait(0.01):
                raise Cancelled
        return process.poll()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
