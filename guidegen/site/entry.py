"""One plan as the pages see it: what the judge says of it, and its places in the guide."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from guidegen.evidence.audits import AuditResult
from guidegen.evidence.record import StepResult
from guidegen.evidence.status import Result
from guidegen.plan.model import Plan, Step
from guidegen.recipe.checks import Needs
from guidegen.site import verdicts


def file_name(name: str) -> str:
    """A name that is safe in a path and in a link."""
    return re.sub(r"^\W|[^\w.+-]", "-", name)


def recipe_page(recipe: str) -> str:
    return f"recipes/{file_name(recipe)}.md"


def by_id(result: Result | None) -> dict[str, StepResult]:
    """The current result of each step, by its id today: an id is no part of the fingerprint."""
    return {s.id: ran for s, ran in zip(result.plan.steps, result.steps, strict=False)} if result else {}


def stopped_at(result: Result) -> tuple[Step, StepResult] | None:
    """The step that failed, or the first that was left out."""
    pairs = zip(result.plan.steps, result.steps, strict=False)
    return next(((step, ran) for step, ran in pairs if not ran.held), None)


@dataclass(frozen=True)
class Entry:
    result: Result
    audit: AuditResult
    rehearsal: Result | None = None

    @property
    def plan(self) -> Plan:
        return self.result.plan

    @cached_property
    def verdict(self) -> verdicts.Verdict:
        return verdicts.verdict_of(self.result, self.audit, self.rehearsal)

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

    def differences(self, other: "Entry") -> list[str]:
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
    def script(self) -> str:
        return f"downloads/{file_name(self.plan.slug)}.sh"

    @property
    def record_page(self) -> str:
        """Empty when there is no evidence, not even stale."""
        return f"records/{file_name(self.plan.slug)}.md" if self.result.record or self.audit.audit else ""

    @property
    def rehearsal_page(self) -> str:
        rehearsed = self.rehearsal and self.rehearsal.record
        return f"records/rehearsals/{file_name(self.plan.slug)}.md" if rehearsed else ""

    @property
    def evidence_page(self) -> str:
        """The page that bears out the verdict."""
        return self.rehearsal_page if self.verdict in verdicts.OF_REHEARSALS else self.record_page

    @cached_property
    def ran(self) -> dict[str, StepResult]:
        return by_id(self.result)

    @cached_property
    def rehearsed(self) -> dict[str, StepResult]:
        return by_id(self.rehearsal)

    @property
    def seconds(self) -> float:
        return sum(map(verdicts.seconds_of, self.result.steps))

    @property
    def stopped_at(self) -> Step | None:
        return stop[0] if (stop := stopped_at(self.result)) else None

    @property
    def answer(self) -> str:
        """The output of the first step that runs the model and is checked."""
        checked = (self.ran.get(step.id) for step in self.plan.steps if step.stage == "run" and step.expect)
        return next((ran.excerpt for ran in checked if ran and ran.held), "")

    def result_shown(self, step: Step) -> StepResult | None:
        """What a step's badge and figures come from: its real run, or else its rehearsal."""
        ran, rehearsed = self.ran.get(step.id), self.rehearsed.get(step.id)
        return rehearsed if _was_tried(rehearsed) and not _was_tried(ran) else ran

    def replaced(self, step: Step) -> bool:
        """Whether that result is of a generator that ran in the step's place."""
        in_rehearsal = self.result_shown(step) is not self.ran.get(step.id)
        return in_rehearsal and bool(step.rehearse and step.rehearse.replaced)

    def verdict_on(self, step: Step) -> verdicts.Verdict | None:
        if not step.runs:
            return verdicts.NOT_RUN if step.kind == "show" else None
        shown = self.result_shown(step)
        if shown and shown is not self.ran.get(step.id):
            return verdicts.rehearsed_step(shown, replaced=self.replaced(step))
        audit = self.audit.current if self.audit.status == "audited" else None
        return verdicts.step_verdict(
            shown or self.rehearsed.get(step.id), bool(audit and step.id in audit.steps)
        )

    def thumbnail(self, step: Step) -> str:
        ran = self.ran.get(step.id)
        return f"records/{file_name(self.plan.slug)}--{step.id}.jpg" if ran and ran.thumbnail else ""


def _was_tried(step: StepResult | None) -> bool:
    return bool(step and step.status != "skipped")
