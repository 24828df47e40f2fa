"""The policy: what a release must show before it ships."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Literal

from pydantic import Field

from guidegen.errors import BadInput, Fault, near_miss
from guidegen.plan.model import Plan
from guidegen.project import Project, yaml_file
from guidegen.recipe.document import Document, load_document
from guidegen.recipe.fields import Duration, Format, Many, Name, Scalar, Strict
from guidegen.recipe.schema import Condition

Level = Literal["audited", "compiled", "passed", "full-size"]
LEVELS: tuple[Level, ...] = ("audited", "compiled", "passed", "full-size")
"""From the weakest to the strictest."""


def _names(plan: Plan, key: str) -> set[str]:
    """All that a condition may call this plan's recipe, or its value of an option."""
    if key in plan.selection:
        return {plan.selection[key], *plan.values[key].tags}
    return {plan.recipe} if key == "recipe" else set()


def _holds(condition: Condition, plan: Plan) -> bool:
    return all(not _names(plan, key).isdisjoint(wanted) for key, wanted in condition.items())


class Scoped(Strict):
    when: Many[Condition] = ()
    """Only these plans: by `recipe`, and by each option's values or tags. A list means any."""
    unless: Many[Condition] = ()
    """Not these plans; written like `when`."""

    def covers(self, plan: Plan) -> bool:
        chosen = not self.when or any(_holds(condition, plan) for condition in self.when)
        return chosen and not any(_holds(condition, plan) for condition in self.unless)


class Requirement(Scoped):
    """What some plans must show. Where several cover a plan, all must be met."""

    level: Level = "full-size"
    """How far the plan must have got. `full-size` covers no stand-in."""
    max_age: Duration | None = None
    """How old its evidence may be, in place of the policy's own limit."""
    allow_known_failure: bool = False
    """The failure that the recipe declares will do."""

    def covers(self, plan: Plan) -> bool:
        return super().covers(plan) and not (self.level == "full-size" and plan.stand_in)


class Manual(Scoped):
    """Something that a person does and signs off. It is asked of each release in which it covers a plan."""

    id: Name
    """What a sign-off or a waiver calls it."""
    title: Scalar
    """What to do."""
    published_only: bool = False
    """Not asked of a release candidate."""


class Policy(Strict):
    """`recipes/shared/policy.yaml`."""

    format: Format
    """The version of this file format: 1."""
    max_age: Duration = timedelta(days=30).total_seconds()
    """How old evidence may be."""
    local_wheels: Many[str] = ()
    """Pinned packages that may come from a local folder, because they are no part of the release."""
    blocking: Many[Literal["failed", "stale", "known-failure", "unverified"]] = ("failed", "stale")
    """Statuses that block the release in any of its plans, required or not."""
    require: tuple[Requirement, ...] = Field((Requirement(), Requirement(level="passed")), min_length=1)
    """The requirements. By default every plan must pass, and at full size unless it is a stand-in."""
    manual: tuple[Manual, ...] = ()
    """The items to sign off."""


def load_policy(project: Project, plans: Sequence[Plan]) -> Policy:
    """The project's policy, checked against the plans of all its releases; or else the default."""
    if not (path := yaml_file(project.shared / "policy")):
        return Policy(format=1)
    policy, document = load_document(path, Policy)
    if faults := [*_scope_faults(policy, document, plans), *_id_faults(policy, document)]:
        raise BadInput(*faults)
    return policy


def _id_faults(policy: Policy, document: Document) -> Iterator[Fault]:
    ids = [item.id for item in policy.manual]
    for index, name in enumerate(ids):
        if name in ids[:index]:
            yield document.fault(f"duplicate item id '{name}'", "manual", index, "id")


def _scope_faults(policy: Policy, document: Document, plans: Sequence[Plan]) -> Iterator[Fault]:
    """A misspelt name would quietly ask for nothing, so each is a fault."""
    for section in ("require", "manual"):
        for index, scoped in enumerate(getattr(policy, section) if section in document.data else ()):
            faults = [
                fault
                for key in ("when", "unless")
                for number, condition in enumerate(getattr(scoped, key))
                for fault in _name_faults(condition, document, (section, index, key, number), plans)
            ]
            if not faults and not any(map(scoped.covers, plans)):
                stand_ins = any(Scoped.covers(scoped, plan) for plan in plans)
                cause = (
                    "only stand-ins, which are never 'full-size'" if stand_ins else "no plan of any release"
                )
                faults.append(document.fault(f"this covers {cause}", section, index))
            yield from faults


def _name_faults(
    condition: Condition, document: Document, at: tuple[str | int, ...], plans: Sequence[Plan]
) -> Iterator[Fault]:
    for key, wanted in condition.items():
        known = sorted({name for plan in plans for name in _names(plan, key)})
        if not known:
            hint = near_miss(key, {"recipe", *(option for plan in plans for option in plan.selection)})
            yield document.fault(f"no recipe has the option '{key}'{hint}", *at, key, key=True)
            continue
        for index, word in enumerate(wanted):
            if word not in known:
                yield document.fault(
                    f"no plan has the {key} '{word}'{near_miss(word, known)}", *at, key, index
                )
