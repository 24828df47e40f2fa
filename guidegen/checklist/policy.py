"""The policy: what a release must show before it ships."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from guidegen.checklist.release import release_names
from guidegen.checklist.signoffs import Words
from guidegen.errors import BadInput, Fault, near_miss
from guidegen.evidence.compare import Trend, quantities
from guidegen.plan.model import Plan
from guidegen.plan.selections import chosen, unknown_names
from guidegen.project import Project, yaml_file
from guidegen.recipe.document import Document, load_document
from guidegen.recipe.fields import Duration, Format, Many, Name, Scalar, Stage, Strict
from guidegen.recipe.load import Origin
from guidegen.recipe.step import Condition, Conditional

Level = Literal["audited", "rehearsed", "compiled", "passed", "full-size"]
LEVELS: tuple[Level, ...] = ("audited", "rehearsed", "compiled", "passed", "full-size")
"""From the weakest to the strictest. `rehearsed` is asked for beside the others, on a line of its own."""


def _share(value: Any) -> float:
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d{1,6})?) ?%", str(value))):
        raise ValueError(f"'{value}' is not a percentage; write it like 10%")
    return float(match[1]) / 100


Share = Annotated[float, BeforeValidator(_share), WithJsonSchema({"type": "string", "examples": ["10%"]})]


def _names(plan: Plan, key: str) -> set[str]:
    """All that a condition may call this plan's recipe, or its value of an option."""
    if key in plan.selection:
        return {plan.selection[key], *plan.values[key].tags}
    return {plan.recipe} if key == "recipe" else set()


class Scoped(Conditional):
    when: Many[Condition] = ()
    """Only these plans: by `recipe`, and by each option's values or tags. A list means any."""
    unless: Many[Condition] = ()
    """Not these plans; written like `when`."""

    def covers(self, plan: Plan) -> bool:
        return chosen(self, lambda key: _names(plan, key))


class Requirement(Scoped):
    """What some plans must show. Where several cover a plan, all must be met."""

    level: Level = "full-size"
    """How far the plan must have got. `full-size` covers no stand-in; `rehearsed`, only one that can be."""
    max_age: Duration | None = None
    """How old its evidence may be, in place of the policy's own limit."""
    allow_known_failure: bool = False
    """The failure that the recipe declares will do."""
    note: Scalar = ""
    """Shown with the machine that its plans still need."""

    def covers(self, plan: Plan) -> bool:
        only_full_size = self.level == "full-size" or (self.level == "rehearsed" and not plan.rehearsal)
        return super().covers(plan) and not (only_full_size and plan.stand_in)


class Manual(Scoped):
    """Something that a person does and signs off. It is asked of each release in which it covers a plan."""

    id: Name
    """What a sign-off or a waiver calls it."""
    title: Scalar
    """What to do."""
    published_only: bool = False
    """Not asked of a release candidate."""


class Budget(Scoped):
    """How much worse than in the previous release a measurement may get."""

    measure: Many[Name] = Field(min_length=1)
    """`output_bytes`, `gpu_memory`, `peak_memory`, `cpu_seconds`, `seconds`, or a step's own `measure`."""
    worse_by: Share
    """Such as `10%`."""
    step: Many[Name] = ()
    """Only the steps with these ids."""
    stage: Many[Stage] = ()
    """Only the steps of these stages."""
    blocks: bool | None = None
    """Whether going over it blocks the release. By default sizes and memory do, and the rest only informs."""

    def limits(self, trend: Trend) -> bool:
        return (
            trend.quantity.name in self.measure
            and trend.step.id in (self.step or [trend.step.id])
            and trend.step.stage in (self.stage or [trend.step.stage])
            and self.covers(trend.points[-1][0])
        )


class Retirement(Scoped):
    """Plans that are dropped on purpose. `when` and `unless` choose among the previous release's plans."""

    release: Words
    """The release that no longer offers them."""
    reason: Words
    """Why, and what their readers should do."""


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
    budgets: tuple[Budget, ...] = ()
    """The last that fits a measurement decides. By default: 10% for sizes and GPU memory, 25% for memory."""
    retired: tuple[Retirement, ...] = ()
    """Any other plan that the previous release offered, and this one does not, is a blocker."""

    def budget_for(self, trend: Trend) -> Budget | None:
        # What is installed or downloaded grows for others' reasons, so only a policy's own budget limits it.
        built = {"stage": ["export", "compile", "run"]}
        defaults = (
            Budget.model_validate({"measure": name, "worse_by": share, **built})
            for name, share in (("output_bytes", "10%"), ("gpu_memory", "10%"), ("peak_memory", "25%"))
        )
        return next((b for b in chain(reversed(self.budgets), defaults) if b.limits(trend)), None)


def load_policy(project: Project, plans: Sequence[Plan]) -> Policy:
    """The project's policy, checked against the plans of all its releases; or else the default."""
    if not (path := yaml_file(project.shared / "policy")):
        return Policy(format=1)
    policy, document = load_document(path, Policy)
    faults = [
        *_scope_faults(policy, document, plans),
        *_budget_faults(policy, document, plans),
        *_retirement_faults(policy, document, plans),
        *_id_faults(policy, document),
    ]
    if faults:
        raise BadInput(*faults)
    return policy


def _id_faults(policy: Policy, document: Document) -> Iterator[Fault]:
    ids = [item.id for item in policy.manual]
    for index, name in enumerate(ids):
        if name in ids[:index]:
            yield document.fault(f"duplicate item id '{name}'", "manual", index, "id")


def _budget_faults(policy: Policy, document: Document, plans: Sequence[Plan]) -> Iterator[Fault]:
    for index, budget in enumerate(policy.budgets):
        steps = [step for plan in plans if budget.covers(plan) for step in plan.steps]
        known = {"step": {s.id for s in steps}, "measure": {q.name for s in steps for q in quantities(s)}}
        for key, names in known.items():
            for word in (word for word in getattr(budget, key) if steps and word not in names):
                message = f"these plans have no {key} '{word}'{near_miss(word, sorted(names))}"
                yield document.fault(message, "budgets", index, key)


def _retirement_faults(policy: Policy, document: Document, plans: Sequence[Plan]) -> Iterator[Fault]:
    known = release_names(plans)
    for index, release in enumerate(retirement.release for retirement in policy.retired):
        if release not in known:
            message = f"there is no release '{release}'{near_miss(release, known)}"
            yield document.fault(message, "retired", index, "release")


def _scope_faults(policy: Policy, document: Document, plans: Sequence[Plan]) -> Iterator[Fault]:
    """A misspelt name would quietly ask for nothing, so each is a fault."""
    known = _known_names(plans)
    for section in ("require", "manual", "budgets", "retired"):
        if section in document.data:
            for index, scoped in enumerate(getattr(policy, section)):
                origin = Origin(document, (section, index))
                yield from _misspelt(scoped, origin, known) or _covers_nothing(scoped, origin, plans)


def _known_names(plans: Sequence[Plan]) -> dict[str, list[str]]:
    known: dict[str, set[str]] = defaultdict(set)
    for plan in plans:
        for key in ("recipe", *plan.selection):
            known[key] |= _names(plan, key)
    return {key: sorted(names) for key, names in known.items()}


def _misspelt(scoped: Scoped, origin: Origin, known: Mapping[str, list[str]]) -> list[Fault]:
    faults: list[Fault] = []
    for key, conditions in (("when", scoped.when), ("unless", scoped.unless)):
        for index, condition in enumerate(conditions):
            faults += unknown_names(condition, origin.at(key, index), known)
    return faults


def _covers_nothing(scoped: Scoped, origin: Origin, plans: Sequence[Plan]) -> list[Fault]:
    if any(map(scoped.covers, plans)):
        return []
    if any(Scoped.covers(scoped, plan) for plan in plans):
        return [origin.fault("this covers only stand-ins, which are never 'full-size'")]
    return [origin.fault("this covers no plan of any release")]
