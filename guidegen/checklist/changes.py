"""What changed since the previous release, for the release notes."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from guidegen.checklist.release import OPTION
from guidegen.checklist.standing import Standing
from guidegen.plan.model import Plan, Step

_FAILING = ("failed", "known-failure")
Key = tuple[str, frozenset[tuple[str, str]]]


@dataclass(frozen=True)
class Turn:
    """A plan that has begun or ceased to fail."""

    plan: str
    since: str
    was: str
    now: str
    reason: str
    """Of whichever run failed."""


@dataclass(frozen=True)
class Edit:
    """One change to a step, and every plan that has it."""

    step: str
    since: str
    plans: tuple[str, ...]
    diff: str


@dataclass(frozen=True)
class Changes:
    since: tuple[str, ...] = ()
    """The releases compared with, the nearest first."""
    newly_failing: tuple[Turn, ...] = ()
    fixed: tuple[Turn, ...] = ()
    commands: tuple[Edit, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


def _key(plan: Plan) -> Key:
    return plan.recipe, frozenset(item for item in plan.selection.items() if item[0] != OPTION)


def choices(plan: Plan, *, without: Sequence[str]) -> list[str]:
    """A model or a target speaks for itself; the `2` of `devices=2` does not."""
    chosen = [(option, value) for option, value in plan.selection.items() if option not in without]
    return [value if option in ("model", "target") else f"{option}={value}" for option, value in chosen]


def label(plan: Plan) -> str:
    """A plan's name less its release."""
    return " ".join([plan.recipe, *choices(plan, without=[OPTION])])


def changes_since(standings: Sequence[Standing], earlier: Mapping[str, Sequence[Standing]]) -> Changes:
    """Compare each plan with the first `earlier` release that offers it: not every one has every flow."""
    if not earlier:
        return Changes()
    before: dict[Key, tuple[str, Standing]] = {}
    for name, olds in earlier.items():
        for old in olds:
            before.setdefault(_key(old.plan), (name, old))
    pairs = [(*before[_key(new.plan)], new) for new in standings if _key(new.plan) in before]
    edits = defaultdict(list)
    for since, old, new in pairs:
        for step, diff in _diffs(old.plan, new.plan):
            edits[step, since, diff].append(label(new.plan))
    nearest, offered = next(iter(earlier)), {_key(new.plan) for new in standings}
    used = {nearest, *(since for since, _, _ in pairs)}
    return Changes(
        since=tuple(name for name in earlier if name in used),
        newly_failing=tuple(
            _turn(since, old, new, failure=new)
            for since, old, new in pairs
            if new.result.status in _FAILING and old.result.status not in _FAILING
        ),
        fixed=tuple(_turn(since, old, new, failure=old) for since, old, new in pairs if _fixed(old, new)),
        commands=tuple(Edit(step, since, tuple(plans), diff) for (step, since, diff), plans in edits.items()),
        added=tuple(label(new.plan) for new in standings if _key(new.plan) not in before),
        removed=tuple(label(old.plan) for old in earlier[nearest] if _key(old.plan) not in offered),
    )


def _turn(since: str, old: Standing, new: Standing, failure: Standing) -> Turn:
    return Turn(label(new.plan), since, old.result.status, new.result.status, failure.result.reason)


def _fixed(old: Standing, new: Standing) -> bool:
    """A run that stopped short of the step which used to fail has fixed nothing."""
    if old.result.status not in _FAILING or new.result.status not in ("passed", "partial"):
        return False
    failed = {step.id for step in old.result.steps if step.status == "failed"}
    held = {step.id for step in new.result.steps if step.status in ("passed", "reused")}
    return new.result.status == "passed" or bool(failed & held)


def _diffs(old: Plan, new: Plan) -> Iterator[tuple[str, str]]:
    was, now = ({step.id: step for step in plan.steps} for plan in (old, new))
    for name in now | was:
        # The first two lines would name files.
        diff = list(difflib.unified_diff(_lines(was.get(name)), _lines(now.get(name)), n=1, lineterm=""))[2:]
        lines = ["..." if line.startswith("@@") else line for line in diff[1:]]
        if name in was and name in now:
            before = {file.name: file.text for file in was[name].files}
            changed = [f.name for f in now[name].files if before.get(f.name, f.text) != f.text]
            lines += [f"! the file {file} has changed" for file in changed]
        if lines:
            yield name, "\n".join(lines)


def _lines(step: Step | None) -> list[str]:
    return [*(f"# download {file.name}" for file in step.files), *step.commands.split("\n")] if step else []
