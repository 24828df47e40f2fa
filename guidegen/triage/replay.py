"""Run a failed command again outside its plan, and look for the smallest input on which it fails alike."""

import fnmatch
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from threading import Event

from guidegen.audit.answers import run_within
from guidegen.bash.names import names_in
from guidegen.evidence.scrub import Scrubber
from guidegen.findings.explain import explain
from guidegen.findings.model import Finding
from guidegen.findings.rules import Rule
from guidegen.plan.model import Step
from guidegen.recipe.fields import Stage
from guidegen.run.record import scrub_finding
from guidegen.triage.facts import Facts, Shrinker, filled
from guidegen.workspace.confinement import Confinement
from guidegen.workspace.runs import RUN_VARIABLE, RunFolder, end_processes

START = "==== The step that fails ===="
_KEPT_BYTES = 8_000_000
# What differs between two runs of one failure: the place in the input, paths, addresses, times and ports.
_VARYING = re.compile(r"^.*?\berror: |\S*(?:<path>|/)\S*|0x[0-9a-f]+|\d+(?:[:.,-]\d+)+|\d{4,}")


def signature(finding: Finding) -> str:
    """Its kind, and the detail `frame` if its rule finds one, or else the start of its message."""
    text = finding.details.get("frame") or " ".join(_VARYING.sub("", finding.message).split())[:120]
    return f"{finding.kind}: {text}"


def headline(finding: Finding) -> str:
    """What `signature` is made of, for people: with its numbers, and so perhaps with local paths."""
    return f"{finding.kind}: {finding.details.get('frame') or ' '.join(finding.message.split())}"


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
class Replay:
    run: RunFolder
    rules: Sequence[Rule]
    stage: Stage
    scrub: Scrubber
    cancel: Event
    confinement: Confinement

    def bash(self, arguments: Sequence[str], folder: Path, variables: Mapping[str, str], limit: float) -> Ran:
        environment = {**variables, RUN_VARIABLE: str(self.run.path)}
        status = None
        with self.run.log.open("w+b") as log:
            try:
                status = self.confinement.call(
                    lambda: run_within(limit, ["bash", *arguments], folder, environment, log, self.cancel)
                )
            finally:
                if status is None:  # cut short, it has not stopped what left its process group
                    end_processes({str(self.run.path)})
            log.seek(max(0, log.seek(0, 2) - _KEPT_BYTES))
            _, started, data = log.read().rpartition(f"{START}\n".encode())
        found = explain(BytesIO(data), self.rules, self.stage) if status else []
        findings = tuple(scrub_finding(finding, self.scrub) for finding in found)
        return Ran(status, data.decode(errors="replace"), bool(started), findings)


LARGEST_INPUT = 25_000_000
"""What an issue on GitHub takes as an attachment."""


@dataclass(frozen=True)
class Invocation:
    """One use of a program by the step, with its arguments as bash expanded them."""

    folder: Path
    program: str
    arguments: tuple[str, ...]
    inputs: Mapping[str, Path]
    """The arguments that are files, before the program has made any."""


@dataclass(frozen=True)
class FailingCase:
    """Files, and a command that fails on them in any folder."""

    shrinker: Shrinker
    files: tuple[Path, ...]
    command: str
    whole_bytes: int = 0
    """The size of the input, if this is a piece of it."""
    pieces: int = 0


def noting_calls(step: Step, facts: Facts, notes: Path) -> str:
    """Bash after which the programs that can be shrunk for do nothing but note their arguments."""
    called = names_in(step.source).commands if step.kind == "run" else ()
    return "".join(
        f"{name}() {{ printf '%s\\0' \"$PWD\" {name} \"$@\" $'\\1' >>{shlex.quote(str(notes))}; }}\n"
        for name in sorted(called)
        if Path(name).name in facts.shrink
    )


def calls_in(notes: Path) -> Iterator[Invocation]:
    for note in os.fsdecode(notes.read_bytes()).split("\0\1\0")[:-1] if notes.exists() else ():
        folder, program, *arguments = note.split("\0")
        paths = {word: Path(folder, word) for word in arguments}
        inputs = {word: path for word, path in paths.items() if os.path.isfile(path)}  # noqa: PTH113 - never raises
        yield Invocation(Path(folder), program, tuple(arguments), inputs)


@dataclass(frozen=True)
class Shrinking:
    facts: Facts
    wanted: Finding
    replay: Replay
    variables: Mapping[str, str]
    limit: float
    say: Callable[[str], None]

    def smallest(self, calls: list[Invocation]) -> FailingCase | None:
        """A piece that fails as the whole does; failing that, the whole input of the call that does."""
        pieces = [pair for number, call in enumerate(calls) for pair in self._pieces(call, number)]
        # A piece that the error names is the culprit, where a smaller one may only fail in the same words.
        names = [name for name in self.wanted.details.values() if name]
        pieces.sort(
            key=lambda p: (not p[1].files[0].stem.endswith(tuple(names)), p[1].files[0].stat().st_size)
        )
        if pieces:
            self.say(f"Trying up to {len(pieces)} pieces, each alone.")
        for call, case, command in (*pieces, *(pair for each in calls for pair in self._whole(each))):
            ran = self.replay.bash(["-c", command], call.folder, self.variables, self.limit)
            if ran.status and ran.shows(self.wanted):
                return case
        return None

    def _pieces(self, call: Invocation, number: int) -> Iterator[tuple[Invocation, FailingCase, str]]:
        name, folder = Path(call.program).name, self.replay.run.path / f"pieces-{number}"
        shrinker, program = self.facts.shrink[name], shlex.quote(call.program)
        folder.mkdir()
        self.say(f"Splitting the input of {name}.")
        values = {"arguments": shlex.join(call.arguments), "pieces": shlex.quote(str(folder))}
        split = filled(shrinker.split, program=program, **values)
        self.replay.bash(["-c", split], call.folder, self.variables, self.limit)  # it may fail on the way
        flags = shlex.join(
            a for a in call.arguments if any(fnmatch.fnmatchcase(a, f) for f in shrinker.flags)
        )
        files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        whole = sum(path.stat().st_size for path in call.inputs.values())
        for path in files:
            shown = filled(shrinker.alone, program=name, piece=shlex.quote(path.name), flags=flags)
            command = filled(shrinker.alone, program=program, piece=shlex.quote(str(path)), flags=flags)
            yield call, FailingCase(shrinker, (path,), shown, whole, len(files)), command

    def _whole(self, call: Invocation) -> Iterator[tuple[Invocation, FailingCase, str]]:
        name, inputs = Path(call.program).name, call.inputs
        if inputs and sum(path.stat().st_size for path in inputs.values()) <= LARGEST_INPUT:
            shown = shlex.join([name, *(inputs[a].name if a in inputs else a for a in call.arguments)])
            case = FailingCase(self.facts.shrink[name], tuple(inputs.values()), shown)
            yield call, case, shlex.join([call.program, *call.arguments])
