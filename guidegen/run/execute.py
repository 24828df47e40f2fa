"""The one way to run a plan. It saves nothing: `record` and `store.keep` are the caller's to call."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from guidegen.errors import BadInput
from guidegen.evidence.record import Record
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.plan.model import Plan
from guidegen.run.record import make_record
from guidegen.run.runner import Outcome, Rules, run_part
from guidegen.run.settings import Cancelled, Settings

if TYPE_CHECKING:
    from guidegen.findings.rules import Rule


@dataclass(frozen=True)
class Run:
    plan: Plan
    hosts: tuple[Host, ...]
    outcomes: tuple[Outcome, ...]
    """Of the parts that ran here. Their texts may hold local paths."""
    findings: tuple[Finding, ...] = ()
    """Of its packages; they follow those of the last outcome."""
    earlier: Record | None = None
    """Of the first part, if that ran elsewhere."""

    @property
    def complete(self) -> bool:
        """Whether every step that was to run here held."""
        return self.outcomes[-1].complete


def rules_in(shared: Path) -> Rules:
    def load() -> Sequence["Rule"]:
        from guidegen.findings.rules import rules_for

        return rules_for(shared)

    return load


def package_findings(plan: Plan, outcomes: Sequence[Outcome], shared: Path) -> list[Finding]:
    """For a failed run, what is wrong with the packages that it had installed."""
    if outcomes[-1].findings and outcomes[0].versions:
        from guidegen.doctor.packages import diagnose

        with suppress(BadInput):  # `check` names a fault in the package facts; it must not cost the record
            return diagnose(outcomes[0].versions, shared, plan.selection.get("release"))
    return []


def execute(
    plan: Plan,
    host: Host,
    settings: Settings,
    shared: Path | None = None,
    *,
    first_part_only: bool = False,
    earlier: tuple[Record, Path] | None = None,
    rules: Rules | None = None,
) -> Run:
    """Run a plan, or `plan.rehearsal`. Raises `Cancelled` if the settings' event is set.

    `shared` is the recipe's folder of shared data, whose rules explain a failure unless `rules` are given.
    `earlier` is the record of the first part and the folder of what it carries; only the second then runs.
    """
    built, carried = earlier or (None, None)
    rules = rules or (rules_in(shared) if shared else tuple)
    outcomes: list[Outcome] = []
    for part in plan.parts[1 if earlier else 0 : 1 if first_part_only else None]:
        outcomes.append(run_part(plan, part, host, settings, carried, rules))
        carried = outcomes[-1].folder
        if not outcomes[-1].complete:
            break
    if settings.cancel.is_set():  # whatever signal reached us may have reached a step, and failed it
        raise Cancelled
    findings = package_findings(plan, outcomes, shared) if shared else ()
    return Run(plan, (*(built.hosts if built else ()), host), tuple(outcomes), tuple(findings), built)


def record(run: Run) -> Record:
    """Fit to commit. For a rehearsal, a `Rehearsal`."""
    return make_record(run.plan, run.outcomes, run.hosts, run.findings, run.earlier)
