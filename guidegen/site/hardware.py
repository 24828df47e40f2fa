"""From the reader's side: what each card can run, what to do before a plan's first step, and the picker."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from guidegen.evidence.compare import series
from guidegen.host.model import runs_on
from guidegen.plan.model import Step
from guidegen.site.guide import Chapter, Guide
from guidegen.site.settings import Card, Prerequisite, Site
from guidegen.site.view import PlanView

_MAKERS = {"gfx": "AMD", "sm_": "NVIDIA"}


@dataclass(frozen=True)
class Tested:
    """How far some plans have met a GPU."""

    views: Sequence[PlanView]

    @cached_property
    def real(self) -> dict[str, PlanView]:
        """Each GPU that has run one of them or its rehearsal, by its product's name, with such a plan."""
        found: dict[str, PlanView] = {}
        for view in self.views:
            results = [*view.run.each, *(view.status.rehearsal.each if view.status.rehearsal else ())]
            for result in results:
                if result.record and result.gpu == "real":
                    for gpu in result.record.hosts[-1].gpus:
                        if runs_on(view.needs.gpu or gpu.architecture, gpu.architecture):
                            found.setdefault(gpu.product, view)
        return found

    @property
    def mocked(self) -> list[PlanView]:
        """Those that were rehearsed to their end on a mock."""
        return [view for view in self.views if view.status.rehearsal and view.status.rehearsal.ended_on_mock]


def by_maker(guide: Guide) -> dict[str, Tested]:
    """The plans for each maker's GPUs."""
    found = {}
    for prefix, maker in _MAKERS.items():
        if views := [view for view in guide.views if (view.needs.gpu or "").startswith(prefix)]:
            found[maker] = Tested(views)
    return found


@dataclass(frozen=True)
class Offer:
    card: Card
    views: Sequence[PlanView]
    """For each recipe, one plan of each family of models that it can run. The first choice comes first."""
    beyond: Mapping[str, Sequence[str]]
    """The full-size models that it has no working plan for, by the reason."""
    tested: Tested
    """All plans that fit it."""
    like: "Offer | None" = None
    """An earlier card with the same list."""

    @property
    def has_run(self) -> bool:
        """Whether a GPU of this model has run one of its plans."""
        models = {word for word in self.card.name.replace(",", "").lower().split() if re.search(r"\d", word)}
        return any(models & set(re.findall(r"\w+", product.lower())) for product in self.tested.real)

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


def _fails(view: PlanView) -> bool:
    return bool(view.plan.known_failure) or view.badge.key == "failed"


def one_release_each(views: Sequence[PlanView]) -> list[PlanView]:
    return [min(alike, key=_fails) for alike in series(views)]


def _family(site: Site, view: PlanView) -> str:
    model = view.plan.selection.get("model", view.plan.recipe)
    return next((pattern for pattern in site.families if fnmatchcase(model, pattern)), model)


def _why_not(card: Card, views: Sequence[PlanView]) -> str:
    """Of a model that has no working plan on this card."""
    built = [view for view in views if _built_for(card, view)]
    if any(_fits(card, view) for view in built):
        return "Known to fail on it"
    return "Too large for it" if built else "This guide has no plan on it for"


def _offer(guide: Guide, card: Card) -> Offer:
    views = [view for chapter in guide.chapters for view in chapter.for_readers]
    fitting = [view for view in views if _built_for(card, view) and _fits(card, view)]
    shown: dict[tuple[str, str], PlanView] = {}
    # With no GPU a small model is the first choice, and with one it is the last resort.
    for view in sorted(fitting, key=lambda view: view.plan.stand_in == bool(card.architecture)):
        has_full_size = card.architecture and any(recipe == view.plan.recipe for recipe, _ in shown)
        if not _fails(view) and not (view.plan.stand_in and has_full_size):
            shown.setdefault((view.plan.recipe, _family(guide.site, view)), view)
    missing = defaultdict(list)
    for view in views:
        family = _family(guide.site, view)
        if not view.plan.stand_in and all(family != own for _, own in shown):
            missing[family].append(view)
    beyond = defaultdict(list)
    for alike in missing.values():
        titles = (view.titles.get("model", view.plan.title) for view in alike)
        beyond[_why_not(card, alike)].append(min(titles, key=len))  # the others name variants
    return Offer(card, list(shown.values()), beyond if fitting else {}, Tested(fitting))


def offers(guide: Guide) -> list[Offer]:
    found: list[Offer] = []
    for card in guide.site.cards:
        offer = _offer(guide, card)
        links = [view.link for view in offer.views]
        alike = (other for other in found if links and links == [view.link for view in other.views])
        found.append(replace(offer, like=next(alike, None)))
    return found


def _of_cards(cards: Sequence[Card], view: PlanView) -> Iterator[Prerequisite]:
    """One choice of hardware covers all cards of an architecture, whatever their memory."""
    if small := [card.name for card in cards if not _fits(card, view)]:
        yield Prerequisite(title="Card", text=f"This plan is too large for: {'; '.join(small)}.")
    if driver := next((card.driver for card in cards if card.driver), ""):
        yield Prerequisite(title="Driver", text=driver)


def prerequisites(site: Site, view: PlanView) -> Iterator[Prerequisite]:
    """Those of this plan. A variable or program that the site says nothing of is still named."""
    yield from _of_cards([card for card in site.cards if view.needs.gpu and _built_for(card, view)], view)
    needs = view.needs
    commands = "\n".join(step.commands for step in view.plan.steps)
    told = {item.needs for item in site.prerequisites}
    for name in needs.env:
        if name not in told:
            hidden = name in view.plan.secrets
            how = f"`read -rs {name} && export {name}`, which hides it" if hidden else f"`export {name}=…`"
            yield Prerequisite(title=name, text=f"Set it in this terminal with {how}.")
    for name in needs.commands:
        if name not in told:
            yield Prerequisite(title=name, text="Install this program, so that it is on your `PATH`.")
    for item in site.prerequisites:
        found = re.search(item.matches, commands)
        if found and (not item.needs or item.needs in (*needs.env, *needs.commands)):
            text = item.text.replace("{1}", next(iter(found.groups()), None) or "")
            yield item.model_copy(update={"text": text})


def elsewhere(guide: Guide, chapter: Chapter) -> Iterator[tuple[list[tuple[str, str]], PlanView]]:
    """For each model and hardware that this recipe has no plan for, the like plans of other recipes."""

    def full_size(views: Sequence[PlanView]) -> list[PlanView]:
        return [
            view
            for view in views
            if view.target and "model" in view.plan.selection and not view.plan.stand_in
        ]

    own = full_size(chapter.for_readers)
    have = {(view.plan.selection["model"], view.target) for view in own}
    others = full_size([view for each in guide.chapters if each is not chapter for view in each.for_readers])
    for model, kin in {view.plan.selection["model"]: _family(guide.site, view) for view in own}.items():
        for other in one_release_each([view for view in others if _family(guide.site, view) == kin]):
            if (model, other.target) not in have:
                yield [("model", model), ("target", str(other.target))], other


def searchable(views: Sequence[PlanView]) -> list[Step]:
    """Each step once, however many plans have it: a search result leads to it in the reader's own plan."""
    steps: dict[str, Step] = {}
    for step in (step for view in views for step in view.plan.steps):
        steps.setdefault(step.id, step)
    return list(steps.values())
