"""From the reader's side: what each card can run, what to do before a plan's first step, and the picker."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from guidegen.host.model import runs_on
from guidegen.plan.model import Step
from guidegen.site.guide import Chapter, Entry, Guide
from guidegen.site.settings import Card, Site


@dataclass(frozen=True)
class Offer:
    card: Card
    entries: Sequence[Entry]
    """One for each thing that it can run, in the first release that is not known to fail."""
    too_large: Sequence[Entry]
    """What is built for its architecture, and needs more memory than it has."""

    @property
    def anchor(self) -> str:
        return "-".join(re.findall(r"\w+", self.card.name.lower()))

    @property
    def memory(self) -> str:
        """As the maker counts it, who writes GB for GiB."""
        return f"{self.card.memory / 2**30:.0f} GB" if self.card.memory else ""


def _built_for(card: Card, entry: Entry) -> bool:
    if not (card.architecture and entry.needs.gpu_count):
        return not (card.architecture or entry.needs.gpu_count)
    return runs_on(entry.needs.gpu or card.architecture, card.architecture)


def _fits(card: Card, entry: Entry) -> bool:
    return entry.needs.gpu_memory <= card.memory or not card.memory


def one_release_each(entries: Sequence[Entry]) -> list[Entry]:
    same: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        same.setdefault((entry.plan.recipe, entry.label_without("release")), []).append(entry)
    return [
        min(each, key=lambda entry: bool(entry.plan.known_failure) or entry.verdict.key == "failed")
        for each in same.values()
    ]


def offers(guide: Guide) -> list[Offer]:
    entries = [entry for chapter in guide.chapters for entry in chapter.for_readers]
    entries.sort(key=lambda entry: entry.plan.stand_in)
    found = []
    for card in guide.site.cards:
        built = [entry for entry in entries if _built_for(card, entry)]
        fitting = one_release_each([entry for entry in built if _fits(card, entry)])
        models = {entry.titles.get("model", entry.plan.title) for entry in fitting}
        others: dict[str, Entry] = {}
        for entry in sorted(built, key=lambda entry: entry.needs.gpu_memory):
            if (model := entry.titles.get("model", entry.plan.title)) not in models:
                others.setdefault(model, entry)
        found.append(Offer(card, fitting, list(others.values())))
    return found


def prerequisites(site: Site, entry: Entry) -> Iterator[tuple[str, str]]:
    """Titles, each with its Markdown. A variable or program that the site says nothing of is still named."""
    cards = (card for card in site.cards if card.driver and entry.needs.gpu and _built_for(card, entry))
    if card := next(cards, None):
        yield "Driver", card.driver
    needs = entry.needs
    commands = "\n".join(step.commands for step in entry.plan.steps)
    told = {item.needs for item in site.prerequisites}
    for name in needs.env:
        if name not in told:
            hidden = name in entry.plan.secrets
            how = f"`read -rs {name} && export {name}`, which hides it" if hidden else f"`export {name}=…`"
            yield name, f"Set it in this terminal with {how}."
    for name in needs.commands:
        if name not in told:
            yield name, "Install this program, so that it is on your `PATH`."
    for item in site.prerequisites:
        found = re.search(item.matches, commands)
        if found and (not item.needs or item.needs in (*needs.env, *needs.commands)):
            yield item.title, item.text.replace("{1}", next(iter(found.groups()), None) or "")


def elsewhere(guide: Guide, chapter: Chapter) -> Iterator[tuple[list[tuple[str, str]], Entry]]:
    """For each model and hardware that this recipe has no plan for, the like plans of other recipes."""

    def family(entry: Entry) -> str:
        model = entry.plan.selection["model"]
        return next((pattern for pattern in guide.site.families if fnmatchcase(model, pattern)), model)

    def full_size(entries: Sequence[Entry]) -> list[Entry]:
        return [e for e in entries if e.target and "model" in e.plan.selection and not e.plan.stand_in]

    own = full_size(chapter.for_readers)
    have = {(entry.plan.selection["model"], entry.target) for entry in own}
    others = full_size(
        [entry for each in guide.chapters if each is not chapter for entry in each.for_readers]
    )
    for model, kin in {entry.plan.selection["model"]: family(entry) for entry in own}.items():
        for other in one_release_each([e for e in others if family(e) == kin]):
            if (model, other.target) not in have:
                yield [("model", model), ("target", str(other.target))], other


def searchable(entries: Sequence[Entry]) -> list[Step]:
    """Each step once, however many plans have it: a search result leads to it in the reader's own plan."""
    steps: dict[str, Step] = {}
    for step in (step for entry in entries for step in entry.plan.steps):
        steps.setdefault(step.id, step)
    return list(steps.values())
