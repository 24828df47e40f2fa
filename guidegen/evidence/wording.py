"""A status in one line of plain text."""

from collections.abc import Iterable

from guidegen.evidence.record import StoredDoubt
from guidegen.evidence.result import Result
from guidegen.evidence.status import PlanStatus


def status_word(result: Result) -> str:
    """A rehearsal is never called passed."""
    if not result.plan.rehearses:
        return result.status
    if result.ended_on_mock:
        return "rehearsed on a mock GPU"
    if result.status == "partial" and result.reach == "compiled":
        return "rehearsed through its compile"
    return {"passed": "rehearsed", "partial": "partly rehearsed"}.get(
        result.status, f"rehearsal {result.status}"
    )


def remarks(result: Result) -> list[str]:
    """Where and when it ran, why it is no pass, and what it borrowed."""
    notes = []
    if record := result.current:
        notes.append(f"{record.as_of:%Y-%m-%d} on {', then '.join(host.summary for host in record.hosts)}")
        notes += [note.rstrip(".") for note in result.notes]
    notes += [result.reason] if result.reason else []
    if result.set_aside and result.current:
        notes.append(f"another run does not count: it {result.set_aside}")
    if result.borrowed:
        notes.append(f"borrowed {', '.join(map(str, result.borrowed))}")
    return notes


def age_note(result: Result) -> str:
    """For a pass that is older than its run."""
    record = result.current
    if not record or result.status != "passed" or record.as_of == record.finished:
        return ""
    oldest = next(step for step in result.plan.steps if result.by_id[step.id].made_at == record.as_of)
    return f"as of {record.as_of:%Y-%m-%d %H:%M} UTC, when '{oldest.label}' ran; --fresh runs it again"


def doubts_to_come(statuses: Iterable[PlanStatus]) -> Iterable[str]:
    """Those that are known before a run, and would cost it its pass."""
    doubts = (doubt for status in statuses if not status.run.current for doubt in status.plan.doubts)
    return dict.fromkeys(f"Settle this before any run: {d.message} ({d.remedy})." for d in doubts)


def doubt_lines(doubts: Iterable[StoredDoubt]) -> list[str]:
    """Each doubt, and below it what would settle it."""
    lines = []
    for doubt in doubts:
        lines += [f"  {doubt}", f"    To settle it: {doubt.remedy}"]
    return lines


def describe(result: Result) -> str:
    notes = [*(["stand-in"] if result.plan.stand_in else []), *remarks(result)]
    return f"{status_word(result):<13} {result.plan.name}" + (f"  ({'; '.join(notes)})" if notes else "")
