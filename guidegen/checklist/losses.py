"""The lines for what a release has lost since the previous one: whole plans, and measured ground."""

from collections.abc import Iterator, Mapping, Sequence

from guidegen.checklist.changes import Changes
from guidegen.checklist.model import Item
from guidegen.checklist.policy import Policy
from guidegen.checklist.release import OPTION, Release, earlier_releases
from guidegen.evidence.judge import Evidence
from guidegen.plan.model import Plan

EDIT_POLICY = '"$EDITOR" recipes/shared/policy.yaml'


def dropped(
    release: Release, plans: Sequence[Plan], previous: str | None, policy: Policy, evidence: Evidence
) -> Iterator[Item]:
    """Naming another release as `previous` can add to these, and never takes one away."""
    names = [*earlier_releases(release.name, plans)[:1], *([previous] if previous else [])]
    lost: dict[str, Item] = {}
    for old in (plan for plan in plans if plan.selection.get(OPTION) in names):
        if not _offered(old.recipe, old.selection, release.plans):
            item = _dropped_item(old, release.name, policy)
            lost.setdefault(item.id, item)
    yield from lost.values()
    # A plan that has left the recipes altogether is known only by its records.
    recorded = {entry.subject: entry for entry in evidence.entries if not entry.candidate}
    for (recipe, pairs), entry in recorded.items():
        selection = dict(pairs)
        if (since := selection.get(OPTION)) in names:
            rivals = [*release.plans, *(plan for plan in plans if plan.selection.get(OPTION) == since)]
            if not _offered(recipe, selection, rivals) and (record := entry.load(evidence.damaged)):
                then = Plan(recipe, "", {**record.selection, OPTION: release.name}, {}, ())
                detail = (
                    f"it was run for {since}, and no recipe has it now; "
                    "restore it, or waive this, or retire it by deleting its records"
                )
                yield Item(
                    then.slug, "dropped", then.name, False, detail, '"$EDITOR" signoffs.yaml', "", entry.id
                )


def _offered(recipe: str, selection: Mapping[str, str], plans: Sequence[Plan]) -> bool:
    """An option that has been added or removed since makes no other plan of it."""
    return any(
        plan.recipe == recipe
        and all(
            selection.get(option, value) == value
            for option, value in plan.selection.items()
            if option != OPTION
        )
        for plan in plans
    )


def _dropped_item(old: Plan, name: str, policy: Policy) -> Item:
    then = Plan(old.recipe, old.title, {**old.selection, OPTION: name}, {}, ())
    if retirement := next((r for r in policy.retired if r.release == name and r.covers(old)), None):
        return Item(then.slug, "dropped", then.name, True, f"retired: {retirement.reason}")
    detail = (
        f"{old.selection[OPTION]} offered it, and {name} does not; "
        "offer it again, or give the reason under 'retired' in the policy"
    )
    return Item(then.slug, "dropped", then.name, False, detail, EDIT_POLICY)


def over_budget(changes: Changes) -> Iterator[Item]:
    for m in changes.measurements:
        if m.blocks and m.over is not None:
            detail = (
                f"{'in rehearsal, ' * m.rehearsal}the {m.title} of step '{m.step}' went from {m.words} "
                f"since {m.since}, and its budget is {m.over * 100:g}%; mend it, waive it or raise the budget"
            )
            yield Item(m.id, "budget", m.plan, False, detail, EDIT_POLICY)
