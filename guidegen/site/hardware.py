"""From the reader's side: what each card can run, what to do before a plan's first step, and the picker."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from guidegen.evidence.compare import series
from guidegen.host.model import runs_on
from guidegen.plan.model import Step
from guidegen.site.guide import Chapter, Guide
from guidegen.site.settings import Card, Site
from guidegen.site.view import PlanView


@dataclass(frozen=True)
class Offer:
    card: Card
    views: Sequence[PlanView]
    """One for each thing that it can run, in the first release that is not known to fail."""
    too_large: Sequence[PlanView]
    """What is built for its architecture, and needs more memory, or more of it, than there is."""

    @property
    def anchor(self) -> str:
        return "-".join(re.findall(r"\w+", self.card.name.lower()))

    @property
    def memory(self) -> str:
        """As the maker counts it, who writes GB for GiB."""
        return f"{self.card.memory / 2**30:.0f} GB" if self.card.memory else ""


def _built_for(card: Card, view: PlanView) -> bool:
    if not (card.architecture and view.needs.gpu_count):
        return not (card.architecture or view.needs.gpu_count)
    return runs_on(view.needs.gpu or card.architecture, card.architecture)


def _fits(card: Card, view: PlanView) -> bool:
    if 0 < card.per_machine < view.needs.gpu_count:
        return False
    return view.needs.gpu_memory <= card.memory or not card.memory


def one_release_each(views: Sequence[PlanView]) -> list[PlanView]:
    def fails(view: PlanView) -> bool:
        return bool(view.plan.known_failure) or view.badge.key == "failed"

    return [min(alike, key=fails) for alike in series(views)]


def offers(guide: Guide) -> list[Offer]:
    views = [view for chapter in guide.chapters for view in chapter.for_readers]
    views.sort(key=lambda view: view.plan.stand_in)
    found = []
    for card in guide.site.cards:
        built = [view for view in views if _built_for(card, view)]
        fitting = one_release_each([view for view in built if _fits(card, view)])
        models = {view.titles.get("model", view.plan.title) for view in fitting}
        others: dict[str, PlanView] = {}
        for view in sorted(built, key=lambda view: view.needs.gpu_memory):
            if (model := view.titles.get("model", view.plan.title)) not in models:
                others.setdefault(model, view)
        found.append(Offer(card, fitting, list(others.values())))
    return found


def prerequisites(site: Site, view: PlanView) -> Iterator[tuple[str, str]]:
    """Titles, each with its Markdown. A variable or program that the site says nothing of is still named."""
    cards = (card for card in site.cards if card.driver and view.needs.gpu and _built_for(card, view))
    if card := next(cards, None):
        yield "Driver", card.driver
    needs = view.needs
    commands = "\n".join(step.commands for step in view.plan.steps)
    told = {item.needs for item in site.prerequisites}
    for name in needs.env:
        if name not in told:
            hidden = name in view.plan.secrets
            how = f"`read -rs {name} && export {name}`, which hides it" if hidden else f"`export {name}=…`"
            yield name, f"Set it in this terminal with {how}."
    for name in needs.commands:
        if name not in told:
            yield name, "Install this program, so that it is on your `PATH`."
    for item in site.prerequisites:
        found = re.search(item.matches, commands)
        if found and (not item.needs or item.needs in (*needs.env, *needs.commands)):
            yield item.title, item.text.replace("{1}", next(iter(found.groups()), None) or "")


def elsewhere(guide: Guide, chapter: Chapter) -> Iterator[tuple[list[tuple[str, str]], PlanView]]:
    """For each model and hardware that this recipe has no plan for, the like plans of other recipes."""

    def family(view: PlanView) -> str:
        model = view.plan.selection["model"]
        return next((pattern for pattern in guide.site.families if fnmatchcase(model, pattern)), model)

    def full_size(views: Sequence[PlanView]) -> list[PlanView]:
        return [
            view
            for view in views
            if view.target and "model" in view.plan.selection and not view.plan.stand_in
        ]

    own = full_size(chapter.for_readers)
    have = {(view.plan.selection["model"], view.target) for view in own}
    others = full_size([view for each in guide.chapters if each is not chapter for view in each.for_readers])
    for model, kin in {view.plan.selection["model"]: family(view) for view in own}.items():
        for other in one_release_each([view for view in others if family(view) == kin]):
            if (model, other.target) not in have:
                yield [("model", model), ("target", str(other.target))], other


def searchable(views: Sequence[PlanView]) -> list[Step]:
    """Each step once, however many plans have it: a search result leads to it in the reader's own plan."""
    steps: dict[str, Step] = {}
    for step in (step for view in views for step in view.plan.steps):
        steps.setdefault(step.id, step)
    return list(steps.values())
