"""What sets a plan apart from the one that a record is of."""

from difflib import SequenceMatcher

from guidegen.evidence.record import Record
from guidegen.plan.model import Plan, digest

_NAMED = 3


def step_digests(plan: Plan) -> tuple[str, ...]:
    """Each step's own share of the fingerprint."""
    return tuple(digest([step.action, step.checks])[:12] for step in plan.steps)


def what_changed(plan: Plan, record: Record) -> str:
    """For a record of another fingerprint."""
    if not record.step_digests:
        return "the commands, scripts or pins have changed since"
    changed, removed = [], []
    matcher = SequenceMatcher(None, record.step_digests, step_digests(plan), autojunk=False)
    for edit, old, old_end, new, new_end in matcher.get_opcodes():
        if edit == "delete":
            removed += [step.id for step in record.steps[old:old_end]]
        elif edit != "equal":
            changed += [step.label for step in plan.steps[new:new_end]]
    pins = sorted({name for name, _ in record.pins.items() ^ plan.pins.items()})
    clauses = []
    if changed:
        clauses.append(f"{listed(changed)} changed")
    if removed:
        clauses.append(f"{listed(removed)} went")
    if pins:
        clauses.append(f"the pin of {listed(pins)} changed")
    if not clauses and plan.rehearses:
        return "the real plan, or how it is rehearsed, changed"
    return "; ".join(clauses) or "its ports, environment or wheels changed"


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return ", ".join(f"'{name}'" for name in names[:_NAMED]) + more
