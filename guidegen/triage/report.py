"""Turn a failure into a folder that can be sent: `report.md`, `reproduce.sh` and the smallest input."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

import jinja2

from guidegen.checklist.page import address, code, fenced, text
from guidegen.checks.failure import ADVICE
from guidegen.errors import BadInput
from guidegen.evidence.outcome import named
from guidegen.evidence.record import Record
from guidegen.evidence.scrub import Scrubber
from guidegen.evidence.status import Evidence
from guidegen.findings.rules import rules_for
from guidegen.host.model import Host
from guidegen.plan.packages import package_name
from guidegen.recipe.fields import format_size
from guidegen.run.environment import RunEnvironment
from guidegen.run.plan import run_plan
from guidegen.run.record import Outcome, scrubber_for
from guidegen.run.settings import Settings
from guidegen.triage import reproducer
from guidegen.triage.bisect import Bisection
from guidegen.triage.facts import Facts, load_facts
from guidegen.triage.replay import FailingCase, Ran, Replay, Shrinking, calls_in, headline, noting_calls
from guidegen.triage.reproducer import Failure, bisections, last_worked
from guidegen.workspace.leases import lease_port
from guidegen.workspace.runs import end_processes, new_run

_LINES, _WIDTH = 25, 400


@dataclass(frozen=True)
class Attempt:
    """A `reproduce.sh`, and what came of running it."""

    case: FailingCase | None
    """None if it is the plan's own script."""
    sizes: Mapping[str, int]
    """Of the files beside it."""
    commands: str
    """Those of the step that failed, fit to send."""
    variables: tuple[str, ...]
    """Those that stand for local paths."""
    why_not: str = ""
    """Why it does not reproduce the failure."""
    output: str = ""


def page(
    failure: Failure,
    attempt: Attempt,
    facts: Facts,
    commits: Mapping[str, str],
    worked: Record | None,
    bisections: Sequence[Bisection],
    scrub: Scrubber,
) -> str:
    record = failure.record
    versions = record.pins | record.versions
    blamed = [
        *(found.package for found in bisections),
        *(attempt.case.shrinker.packages if attempt.case else ()),
    ]
    before = worked.pins | worked.versions if worked else {}

    def excerpt(output: str) -> str:
        return "\n".join(scrub(line)[:_WIDTH] for line in output.strip("\n").split("\n")[:_LINES])

    environment = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"text": text, "code": code, "fenced": fenced, "address": address}
    environment.filters |= {"size": format_size, "excerpt": excerpt, "scrub": scrub}
    source = resources.files(__package__).joinpath("report.md.jinja").read_text("utf-8")
    written = environment.from_string(source).render(
        failure=failure,
        plan=failure.plan,
        record=record,
        step=named(failure.step),
        ran=record.steps[failure.index],
        headline=headline(failure.finding),
        attempt=attempt,
        versions=versions,
        commits=commits,
        needed=[
            name for step in failure.plan.steps[: failure.index + 1] if step.needs for name in step.needs.env
        ],
        worked=worked,
        changed=[(n, before[n], v) for n, v in versions.items() if before.get(n, v) != v],
        bisections=bisections,
        trackers=list(dict.fromkeys(filter(None, (facts.package(package_name(n)).issues for n in blamed)))),
    )
    return written.rstrip() + "\n"


_SCRIPT = "reproduce.sh"


@dataclass(frozen=True)
class Report:
    failure: Failure
    folder: Path
    host: Host
    settings: Settings
    shared: Path
    say: Callable[[str], None] = lambda text: None

    def write(self, known: Evidence) -> Attempt:
        if self.folder.exists() and any(self.folder.iterdir()):
            raise BadInput(f"{self.folder} is not empty; name a new folder, so that nothing in it is lost")
        failure, facts, step = self.failure, load_facts(self.shared), self.failure.step
        with new_run(self.settings.work.resolve()) as run, ExitStack() as held:
            held.callback(shutil.rmtree, run.path, ignore_errors=True)
            held.callback(end_processes, {str(run.path)})
            # This run makes the step's input, and learns the secrets that the steps set.
            noting = noting_calls(step, facts, run.path / "calls")
            again = replace(step, commands=noting + step.commands, outputs=(), expect=None)
            staged = reproducer.up_to(failure.plan, failure.index, again, clean_up=not noting)
            scene = run_plan(staged, self.host, self.settings, self.shared)
            scrub = scrubber_for(failure.plan, scene.parts)
            ports = {name: str(lease_port(held)) for name in failure.plan.ports}
            unused = RunEnvironment.of(failure.plan, self.settings, run, ports)
            rules, cancel = rules_for(self.shared), self.settings.cancel
            replay = Replay(run, rules, step.stage, scrub, cancel, unused.confinement)
            variables = scene.parts[-1].environment
            shrinking = Shrinking(facts, failure.finding, replay, variables, step.timeout, self.say)
            case = shrinking.smallest(list(calls_in(run.path / "calls")))
            variables = unused.variables
            attempt = self._attempt(case, scene, replay, variables)
            if case and attempt.why_not:
                self.say(f"That did not reproduce it: {attempt.why_not}.")
                attempt = self._attempt(None, scene, replay, variables)
            commits = {
                name: commit
                for name in map(package_name, facts.packages)
                if (commit := facts.package(name).commit_in(scene.parts[0].folder))
            }
            worked, found = last_worked(failure, known), bisections(failure, self.settings.work)
            text = page(failure, attempt, facts, commits, worked, found, scrub)
            shutil.copytree(run.path / "report", self.folder, dirs_exist_ok=True)
            (self.folder / "report.md").write_text(text, "utf-8")
        return attempt

    def _attempt(
        self, case: FailingCase | None, scene: Outcome, replay: Replay, variables: Mapping[str, str]
    ) -> Attempt:
        """Write the script and its input, and run them in an empty folder."""
        failure, draft = self.failure, replay.run.path / "report"
        for folder in (draft, replay.run.plan):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        secrets = [os.fsdecode(secret) for outcome in scene.parts for secret in outcome.secrets]
        plain = reproducer.of_case(case, failure.record) if case else reproducer.of_plan(failure)
        script = reproducer.anonymous(plain, secrets)
        (draft / _SCRIPT).write_text(script.text, "utf-8")
        (draft / _SCRIPT).chmod(0o755)
        sizes = {
            path.name: attach(path, draft, replay.scrub, secrets) for path in (case.files if case else ())
        }
        commands = reproducer.anonymous(failure.step.source or failure.step.commands, secrets, script)
        attempt = Attempt(case, sizes, commands.body, tuple(script.local))
        steps = [step for outcome in scene.parts for step in outcome.steps]
        if lacking := next((step for step in steps if step.status == "skipped" and step.reason), None):
            return replace(attempt, why_not=f"it was not run, since step '{lacking.id}' {lacking.reason}")
        self.say(f"Running {_SCRIPT} in an empty folder.")
        limit = sum(step.timeout for step in failure.plan.steps[: failure.index + 1]) + 60
        ran = replay.bash([str(draft / _SCRIPT)], replay.run.plan, {**variables, **script.local}, limit)
        why_not = next(self._differences(ran), "")
        return replace(attempt, why_not=why_not, output=ran.output if case and not why_not else "")

    def _differences(self, ran: Ran) -> Iterator[str]:
        wanted = self.failure.finding
        marks = {"expectation-failed": reproducer.WRONG_ANSWER, "timeout": reproducer.TOO_SLOW}
        instead = headline(ran.findings[0]) if ran.findings else f"exit status {ran.status}"
        if ran.status is None:
            yield "it ran out of time"
        elif not ran.status:
            yield "it ended without a failure"
        elif not ran.started:
            yield f"it failed before that step, with {instead}"
        # The runner's own findings are in no output. For those, failing at that step is the same way.
        elif wanted.kind in ADVICE and wanted.kind != "step-failed":
            if marks.get(wanted.kind, "") not in ran.output:
                yield f"it failed in another way, with {instead}"
        elif not ran.shows(wanted):
            yield f"it failed in another way, with {instead}"


def attach(path: Path, folder: Path, scrub: Scrubber, secrets: list[str]) -> int:
    """Text is scrubbed, since an exporter may note where its sources lay. Gives the size."""
    data = path.read_bytes()
    with suppress(UnicodeDecodeError):
        data = scrub(data.decode()).encode()
    for secret in map(os.fsencode, secrets):  # in a binary, each offset must hold
        data = data.replace(secret, b"*" * len(secret))
    return (folder / path.name).write_bytes(data)
