"""Audit plans, and make each audit a record that is fit to commit."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from guidegen import __version__
from guidegen.audit.answers import Answers
from guidegen.audit.context import Context
from guidegen.audit.files import Files
from guidegen.audit.notes import Notes
from guidegen.audit.tools import Tools, tools_for
from guidegen.audit.walk import Walk
from guidegen.evidence.audits import Audit, Unchecked
from guidegen.evidence.store import new_id
from guidegen.host.model import Host
from guidegen.plan.model import Part, Plan, Step, digest
from guidegen.run.recording import scrub_finding, scrubber_for
from guidegen.run.runner import Outcome, run_part
from guidegen.run.settings import Cancelled, Settings
from guidegen.run.verify import rules_in


class Auditor:
    """Plans that install alike share one install, and what its tools have answered."""

    def __init__(self, host: Host, settings: Settings) -> None:
        self._host, self._settings = host, settings
        self._answers = Answers(settings.work, settings.cancel)
        self._installs: dict[str, Outcome] = {}
        self._tools: dict[Path, Tools] = {}

    def audit(self, plan: Plan, shared: Path) -> Audit:
        """`shared` is the folder of the recipe's shared data."""
        if shared not in self._tools:
            self._tools[shared] = tools_for(shared)
        notes = Notes(plan.steps[0])
        context = Context(self._tools[shared], self._answers, notes, Files(notes))
        walk = Walk(
            plan,
            context,
            lambda steps: self._install(plan, steps, shared),
            self._settings.shell_environment(),
        )
        for part in plan.parts:
            if not walk.part(part):
                break
        if self._settings.cancel.is_set():  # whatever signal reached us may have reached a tool too
            raise Cancelled
        scrub = scrubber_for(plan, walk.outcomes)
        installed = {
            name: version for outcome in reversed(walk.outcomes) for name, version in outcome.versions.items()
        }
        finished = datetime.now(UTC)
        return Audit(
            format=1,
            id=new_id(plan.slug, finished),
            recipe=plan.recipe,
            selection=dict(plan.selection),
            fingerprint=plan.fingerprint,
            candidate=bool(plan.candidate.pins or plan.candidate.wheels),
            finished=finished,
            guidegen=__version__,
            versions={name: version for name, version in installed.items() if name in plan.pins},
            steps=tuple(walk.audited),
            checked=dict(sorted(notes.checked.items())),
            findings=tuple(scrub_finding(finding, scrub) for finding in notes.findings),
            unchecked=tuple(
                Unchecked(step=item.step, subject=scrub(item.subject), reason=scrub(item.reason))
                for item in notes.unchecked
            ),
            skipped=scrub(walk.skipped),
        )

    def _install(self, plan: Plan, steps: Sequence[Step], shared: Path) -> Outcome:
        key = digest([[step.action, step.checks, step.needs and step.needs.model_dump()] for step in steps])
        if key not in self._installs:
            part = Part(tuple(steps))
            self._installs[key] = run_part(plan, part, self._host, self._settings, rules=rules_in(shared))
        return self._installs[key]
