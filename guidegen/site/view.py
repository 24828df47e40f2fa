"""One plan as the pages see it: its status, and its places in the guide."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from guidegen.evidence.record import StepResult
from guidegen.evidence.result import Result
from guidegen.evidence.status import PlanStatus
from guidegen.plan.model import Plan, Step
from guidegen.project import is_guide
from guidegen.recipe.checks import Needs
from guidegen.site import badges


def file_name(name: str) -> str:
    """A name that is safe in a path and in a link."""
    return re.sub(r"^\W|[^\w.+-]", "-", name)


def recipe_page(recipe: str) -> str:
    return f"recipes/{file_name(recipe)}.md"


@dataclass(frozen=True)
class PlanView:
    status: PlanStatus

    @property
    def plan(self) -> Plan:
        return self.status.plan

    @property
    def run(self) -> Result:
        return self.status.run

    @property
    def speaking(self) -> Result:
        """The rehearsal if the badge is its, and otherwise the run."""
        rehearsal = self.status.rehearsal
        return rehearsal if rehearsal and self.status.speaks == "rehearsal" else self.run

    @property
    def hand_written(self) -> bool:
        return is_guide(Path(self.plan.recipe))

    @cached_property
    def badge(self) -> badges.Badge:
        return badges.of_plan(self.status)

    @cached_property
    def needs(self) -> Needs:
        return self.plan.needs | (self.plan.unplaced or Needs())

    @cached_property
    def titles(self) -> dict[str, str]:
        """What the reader chose for each option, as the picker words it."""
        return {
            option: value.title or self.plan.selection[option] for option, value in self.plan.values.items()
        }

    @property
    def label(self) -> str:
        return self.label_without()

    def label_without(self, *options: str) -> str:
        titles = (  # a bare number says nothing
            f"{title} {option.replace('_', ' ')}" if title.isdigit() and option != "release" else title
            for option, title in self.titles.items()
            if option not in options
        )
        return " \N{MIDDLE DOT} ".join(titles) or self.plan.title

    @property
    def release(self) -> str | None:
        return self.plan.selection.get("release")

    @property
    def target(self) -> str | None:
        return self.plan.selection.get("target")

    @property
    def small_values(self) -> Mapping[str, str]:
        """Those of its choices that are stand-ins."""
        return {o: name for o, name in self.plan.selection.items() if self.plan.values[o].stands_for}

    def differences(self, other: "PlanView") -> list[str]:
        """The titles that tell this plan from another, and always its target's."""
        return [
            title
            for option, title in self.titles.items()
            if option == "target" or title != other.titles[option]
        ]

    @cached_property
    def anchor(self) -> str:
        # Alone, the recipe's name could be the id that its title gets too.
        return file_name(self.plan.slug) if self.plan.selection else "the-plan"

    @property
    def link(self) -> str:
        return f"{recipe_page(self.plan.recipe)}#{self.anchor}"

    @property
    def link_from_hardware(self) -> str:
        """Following it also tells the browser which hardware is the reader's."""
        query = f"?target={self.target.replace('+', '%2B')}" if self.target else ""
        return f"{recipe_page(self.plan.recipe)}{query}#{self.anchor}"

    @property
    def link_to_model(self) -> str:
        """It opens this model on the hardware that the reader has chosen."""
        return f"{recipe_page(self.plan.recipe)}?model={self.plan.selection['model'].replace('+', '%2B')}"

    @property
    def script(self) -> str:
        return f"downloads/{file_name(self.plan.slug)}.sh"

    @property
    def record_page(self) -> str:
        """Empty when there is no evidence, not even stale. A guide always has one, as it may link to it."""
        recorded = self.run.record or self.status.audit.audit or self.hand_written
        return f"records/{file_name(self.plan.slug)}.md" if recorded else ""

    @property
    def rehearsal_page(self) -> str:
        rehearsed = self.status.rehearsal and self.status.rehearsal.record
        return f"records/rehearsals/{file_name(self.plan.slug)}.md" if rehearsed else ""

    @property
    def evidence_page(self) -> str:
        """The page that bears out the badge."""
        return self.rehearsal_page if self.status.speaks == "rehearsal" else self.record_page

    @property
    def required(self) -> list[Step]:
        """The steps that every reader takes."""
        return [step for step in self.plan.steps if step.kind != "prose" and not step.optional]

    @property
    def answer(self) -> str:
        """The output of the first of them that runs the model and is checked."""
        checked = (
            self.run.by_id.get(step.id) for step in self.required if step.stage == "run" and step.expect
        )
        return next((ran.excerpt for ran in checked if ran and ran.held), "")

    def result_shown(self, step: Step) -> StepResult | None:
        """What a step's badge comes from: its real run, or else its rehearsal."""
        rehearsal = self.status.rehearsal
        if rehearsal and self.status.speaks_for(step) == "rehearsal":
            return rehearsal.by_id[step.id]
        return self.run.by_id.get(step.id)

    def replaced(self, step: Step) -> bool:
        """Whether that result is of a generator that ran in the step's place."""
        return bool(step.rehearse and step.rehearse.replaced) and self.status.speaks_for(step) == "rehearsal"

    def thumbnail(self, step: Step) -> str:
        ran = self.run.by_id.get(step.id)
        return f"records/{file_name(self.plan.slug)}--{step.id}.jpg" if ran and ran.thumbnail else ""
