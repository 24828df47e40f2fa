"""Run bash outside a plan's shell, and read what it printed as a plan's failure is read."""

import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from threading import Event

from guidegen.evidence.scrub import Scrubber
from guidegen.findings.explain import explain
from guidegen.findings.model import Finding
from guidegen.findings.rules import Rule
from guidegen.recipe.fields import Stage
from guidegen.run.record import scrub_finding
from guidegen.run.settings import Cancelled
from guidegen.workspace.runs import RUN_VARIABLE, RunFolder, end_processes

START = "==== The step that fails ===="
_KEPT_BYTES = 8_000_000
# What differs between two runs of one failure: the place in the input, paths, addresses, times and ports.
_VARYING = re.compile(r"^.*?\berror: |\S*(?:<path>|/)\S*|0x[0-9a-f]+|\d+(?:[:.,-]\d+)+|\d{4,}")


def signature(finding: Finding) -> str:
    """Its kind, and the detail `frame` if its rule finds one, or else the start of its message."""
    text = finding.details.get("frame") or " ".join(_VARYING.sub("", finding.message).split())[:120]
    return f"{finding.kind}: {text}"


@dataclass(frozen=True)
class Ran:
    status: int | None
    """None if it ran out of time."""
    output: str
    """Not scrubbed. If `START` was printed, what came after it."""
    started: bool
    findings: tuple[Finding, ...]

    def shows(self, wanted: Finding) -> bool:
        """Whether it failed as a step did whose first finding is `wanted`."""
        if wanted.kind == "step-failed":  # the output told nothing, so the exit status is all there is
            return not self.findings and str(self.status) in re.findall(r"\d+", wanted.message)[:1]
        return bool(self.findings) and signature(self.findings[0]) == signature(wanted)


@dataclass(frozen=True)
class Bench:
    run: RunFolder
    rules: Sequence[Rule]
    stage: Stage
    scrub: Scrubber
    cancel: Event

    def bash(self, arguments: Sequence[str], folder: Path, variables: Mapping[str, str], limit: float) -> Ran:
        with self.run.log.open("w+b") as log:
            process = subprocess.Popen(
                ["bash", *arguments],
                cwd=folder,
                env={**variables, RUN_VARIABLE: str(self.run.path)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            deadline = time.monotonic() + limit
            try:
                while process.poll() is None and time.monotonic() < deadline:
                    if self.cancel.wait(0.02):
                        raise Cancelled
                status = process.poll()
            finally:
                if process.poll() is None:
                    end_processes({str(self.run.path)})
                    process.wait()
            log.seek(max(0, log.seek(0, 2) - _KEPT_BYTES))
            _, started, data = log.read().rpartition(f"{START}\n".encode())
        found = explain(BytesIO(data), self.rules, self.stage) if status else []
        findings = tuple(scrub_finding(finding, self.scrub) for finding in found)
        return Ran(status, data.decode(errors="replace"), bool(started), findings)
