"""From a log to a few findings, the root cause first."""

import math
import re
from collections.abc import Sequence
from typing import BinaryIO

from guidegen.findings.hits import Signs, hits_in
from guidegen.findings.model import UNKNOWN, Finding
from guidegen.findings.rules import Rule
from guidegen.findings.tally import Cause, Tally
from guidegen.findings.text import blocks

_PAGE_LINK = re.compile(r"\[([^\]]+)\]\([\w./-]+\.md(?:#[\w-]+)?\)")
_ANY_ERROR = Rule(
    kind=UNKNOWN,
    title="Any other error",
    match=("error",),
    example="",
    meaning="No rule knows this error.",
    advice="Read the log around this line.",
)


def explain(log: BinaryIO, rules: Sequence[Rule], stage: str | None = None) -> list[Finding]:
    """The findings of a log of any size, read once. A healthy log has none.

    The `stage` that wrote the log, if it is known, decides between two rules that know the same line.
    """
    signs = Signs(rules, stage)
    tally = Tally(next((rule for rule in rules if rule.kind == UNKNOWN), _ANY_ERROR))
    for block in blocks(log):
        tally.read(block, hits_in(block, signs))
    causes = _independent(tally.causes)
    telling = [cause for cause in causes if not any(_explains(other, cause) for other in causes)]
    return [_finding(cause, causes) for cause in _ranked(telling or causes[:1])]


def _independent(causes: list[Cause]) -> list[Cause]:
    """The causes, less those that a rule says come with another, and hints that explain nothing."""
    wanted = {kind for cause in causes if not cause.is_hint for kind in cause.rule.because_of}
    causes = [cause for cause in causes if not cause.is_hint or cause.rule.kind in wanted]
    kinds = {cause.rule.kind for cause in causes}
    return [cause for cause in causes if kinds.isdisjoint(cause.rule.because_of)] or causes


def _explains(other: Cause, cause: Cause) -> bool:
    """Whether `cause` has nothing to add to `other`."""
    is_earlier = other.line < cause.line
    if other is cause or other.is_weak:
        return is_earlier and cause.rule.role == "wrapper" and cause.rule.stages == other.rule.stages
    if other.rule.role == "wrapper":
        return cause.is_weak and other.is_diagnostic
    is_bare_wrapper = cause.rule.role == "wrapper" and not cause.is_diagnostic
    if other.rule.role == "crash" and not is_earlier and not is_bare_wrapper:
        return False
    if cause.is_weak:
        return True
    if cause.rule.role == "wrapper":
        is_same_stage = not set(cause.rule.stages).isdisjoint(other.rule.stages)
        return is_same_stage and (other.is_diagnostic or not cause.is_diagnostic)
    if other.is_known and other.chain == cause.chain:
        return cause.is_reraised if is_earlier else not cause.is_known
    return False


def _ranked(causes: list[Cause]) -> list[Cause]:
    """In the order of the log, but a crash and whatever only reports a failure after the causes."""
    crash = min((cause.line for cause in causes if cause.rule.role == "crash"), default=math.inf)

    def tier(cause: Cause) -> int:
        if cause.rule.role == "cause" and (cause.is_known or cause.is_diagnostic or cause.line < crash):
            return int(cause.is_weak)
        return 0 if cause.is_diagnostic and cause.rule.role == "wrapper" else 2

    return sorted(causes, key=lambda cause: (tier(cause), cause.line))


def _finding(cause: Cause, causes: list[Cause]) -> Finding:
    details = dict(cause.details)
    for wrapper in (other for other in causes if other.rule.lends and _explains(cause, other)):
        details |= {name: value for name, value in wrapper.details.items() if name in wrapper.rule.lends}
    case, rule = cause.case, cause.rule
    # A link to one of the guide's pages leads nowhere from a terminal or a record.
    advice = _PAGE_LINK.sub(r"\1", (case or rule).advice.strip())
    link = next(iter(((case and case.links) or rule.links).values()), None)
    return Finding(
        kind=cause.rule.kind,
        message=cause.message,
        count=max(cause.repeats.values()),
        advice=f"{advice} See <{link}>." if link else advice,
        meaning=((case and case.meaning) or rule.meaning).strip(),
        details=details | cause.details | ({"more": f"{cause.others} of this kind"} if cause.others else {}),
        line=cause.message_line,
    )
