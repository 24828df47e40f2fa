"""Many results at a glance: a short line for each, a reason only where something is wrong, and totals."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from guidegen.cli.terminal import WIDTH, wrapped
from guidegen.evidence.effort import Effort, effort_of
from guidegen.evidence.result import Result
from guidegen.evidence.status import PlanStatus
from guidegen.evidence.wording import age_note, doubt_lines, status_word

_NAME_WIDTH = 50


@dataclass
class StatusRow:
    result: Result
    notes: list[str] = field(default_factory=list)
    """A few words each."""
    reasons: list[str] = field(default_factory=list)
    """What is wrong."""
    doubts: list[str] = field(default_factory=list)


def verdict(result: Result) -> list[str]:
    """The end of one plan's run. A long name leaves no room for the reason beside it."""
    kind = " (stand-in)" if result.plan.stand_in else ""
    start, reason = f"{status_word(result)}{kind}: {result.plan.name}", result.reason or age_note(result)
    if len(result.plan.name) > _NAME_WIDTH:
        return [*wrapped(start), *wrapped(f"  {reason}")]
    return [f"{start}: {reason}" if reason else start]


def row_of(result: Result) -> StatusRow:
    plan, record = result.plan, result.current
    row = StatusRow(result, reasons=list(_reasons(result)), doubts=doubt_lines(result.doubts))
    if record and result.status == "passed":
        row.notes.append(f"{record.as_of:%Y-%m-%d}")
    elif result.status == "partial" and result.reach != "none" and not plan.rehearses:
        row.notes.append(result.reach)
    if record and plan.stand_in:
        row.notes.append("stand-in")
    if record and plan.setup:
        row.notes.append("after a set-up that readers don't see")
    return row


def row_with_rehearsal(status: PlanStatus) -> StatusRow:
    row = row_of(status.run)
    row.doubts = doubt_lines(status.doubts)
    if rehearsal := status.rehearsal:
        word = status_word(rehearsal)
        own = [f"{word}: {reason}" for reason in _reasons(rehearsal) if reason not in row.reasons]
        if own:
            row.reasons += own
        elif rehearsal.status != "stale":
            row.notes = [note for note in row.notes if note != status.reach] + [word]
    if status.audit_failed:
        row.reasons.append("its audit found a fault")
    return row


def _reasons(result: Result) -> Iterator[str]:
    """A run that went as far as its host could is nothing wrong, and a doubt has lines of its own."""
    if result.reason and result.status != "partial":
        yield result.reason
    if result.set_aside and result.current:
        yield f"another run does not count: it {result.set_aside}"


def table(rows: Sequence[StatusRow]) -> Iterator[str]:
    """Where the plans' names are long, they have only the options' values."""
    plans, words = [row.result.plan for row in rows], [status_word(row.result) for row in rows]
    names, word_width = [plan.name for plan in plans], max(len("known-failure"), *map(len, words))
    if any(len(name) > _NAME_WIDTH for name in names):
        names = [" ".join([plan.recipe, *plan.selection.values()]) for plan in plans]
        word_width = max(map(len, words))
    name_width = min(_NAME_WIDTH, max(map(len, names)))
    for row, word, name in zip(rows, words, names, strict=True):
        start = f"{word:<{word_width}} {name:<{name_width}}"
        beside, below = [*row.notes, *row.reasons], list[str]()
        while beside and (len(_line(start, beside)) > WIDTH or "\n" in beside[-1]):
            below.insert(0, beside.pop())
        yield _line(start, beside)
        for text in below:
            yield from wrapped(f"  {text}")
        yield from row.doubts


def _line(start: str, notes: Sequence[str]) -> str:
    return f"{start}  ({'; '.join(notes)})" if notes else start.rstrip()


def totals(results: Sequence[Result]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(map(status_word, results)).most_common())


def closing(statuses: Sequence[PlanStatus], chosen: Sequence[str]) -> Iterator[str]:
    """What it takes to bring all up to date, and the totals. `chosen` are the arguments for these plans."""
    runs = [status.run for status in statuses]
    rehearsals = [status.rehearsal for status in statuses if status.rehearsal]
    known = [*runs, *rehearsals]
    if rehearsals:  # then the others are due too
        due = (status.plan.rehearsal for status in statuses if not status.rehearsal)
        known += [Result(plan, "unverified") for plan in due if plan]
    # `verify` leaves out a value that is only run on request.
    asked = [r for r in known if not any(value.on_request for value in r.plan.values.values())]
    if outdated := [result for result in asked if result.is_outdated]:
        counts = Counter("rehearsal" if result.plan.rehearses else "plan" for result in outdated)
        what = " and ".join(_counted(count, noun) for noun, count in counts.items())
        yield from wrapped(f"To run: {what}{_estimate(effort_of(outdated, known))}.")
        command = shlex.join(["guidegen", "verify", *chosen, "--outdated"])
        yield from (f"  {command}{' --rehearse' * (noun != 'plan')}" for noun in counts)
    if rehearsals:
        yield from wrapped(
            f"{_counted(len(rehearsals), 'rehearsal')}: {totals(rehearsals).replace('rehearsal ', '')}"
        )
    stand_ins = sum(run.status == "passed" and run.plan.stand_in for run in runs)
    remark = f"; stand-ins among the passed: {stand_ins}" if stand_ins else ""
    yield from wrapped(f"{_counted(len(runs), 'plan')}: {totals(runs)}{remark}")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _estimate(effort: Effort) -> str:
    if not effort.seconds:
        return ""
    cold, warm = (math.ceil(seconds / 60) for seconds in (effort.seconds, effort.seconds - effort.reusable))
    words = f", in about {cold} min"
    if warm < cold:
        words += f" ({max(warm, 1)} if earlier builds are reused)"
    return words + (f", not counting {effort.untimed} never timed" if effort.untimed else "")
