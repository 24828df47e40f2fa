"""All that the pages are written from: plans with their evidence, rules and the site's text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.evidence.status import Evidence
from guidegen.findings.rules import Rule, load_rules
from guidegen.plan.catalog import Catalog, load_catalog
from guidegen.project import Project, is_guide
from guidegen.recipe.fields import STAGES
from guidegen.recipe.schema import Option, Value
from guidegen.site.settings import Site, load_site
from guidegen.site.view import PlanView, recipe_page


@dataclass(frozen=True)
class Chapter:
    """A recipe and its plans."""

    name: str
    title: str
    text: str
    options: Mapping[str, Option]
    views: tuple[PlanView, ...]
    try_first: Sequence[str] = ()

    @property
    def page(self) -> str:
        return recipe_page(self.name)

    @cached_property
    def trial(self) -> PlanView | None:
        """The stand-in that is offered as "Try it on any CPU"."""
        easy = [
            view
            for view in self.views
            if view.plan.stand_in and not (view.needs.gpu_count or view.plan.shape_twin)
        ]
        named = [view for view in easy if set(view.small_values.values()) & set(self.try_first)]
        return min(named or easy, key=lambda view: bool(view.plan.known_failure), default=None)

    @cached_property
    def for_readers(self) -> list[PlanView]:
        """All but the plans that only serve the verifier."""
        allowed = self.trial.small_values if self.trial else {}
        return [view for view in self.views if view.small_values.items() <= allowed.items()] or list(
            self.views
        )

    def offered(self, option: str) -> dict[str, Value]:
        """The option's values that some plan has, in the order in which they were written."""
        used = {view.plan.selection.get(option) for view in self.views}
        values = self.options[option].values if option in self.options else {}
        return {name: value for name, value in values.items() if name in used}

    def heading(self, option: str) -> str:
        return self.options[option].title or option.replace("_", " ").capitalize()

    @property
    def choices(self) -> list[tuple[str, str, dict[str, Value], list[str]]]:
        """For the picker: each option, its heading, the values on offer and all that it knows of.

        Hardware comes first, since a reader can't change it, and the release last.
        """
        used = {choice for view in self.for_readers for choice in view.plan.selection.items()}
        found = []
        for option in sorted(self.options, key=lambda name: (name != "target", name == "release")):
            values = self.options[option].values
            offered = {name: value for name, value in values.items() if (option, name) in used}
            found.append((option, self.heading(option), offered, list(values)))
        return found

    def stand_ins(self, view: PlanView) -> list[PlanView]:
        """The release's plans that stand in for this one: run for its target, or passed on any other."""
        found = []
        for chosen in view.plan.selection.items():
            for other in self._stand_ins_by_choice.get(chosen, ()):
                tells = other.target == view.target or other.run.status == "passed"
                if other.release == view.release and tells:
                    found.append(other)
        return found

    def closest_stand_ins(self, view: PlanView) -> list[PlanView]:
        """Those that differ from the plan in nothing but the model."""
        chosen = view.plan.selection.items()
        return [other for other in self.stand_ins(view) if len(other.plan.selection.items() - chosen) == 1]

    @cached_property
    def _stand_ins_by_choice(self) -> dict[tuple[str, str], list[PlanView]]:
        found: dict[tuple[str, str], list[PlanView]] = {}
        for view in (view for view in self.views if view.run.steps):
            for option, value in view.plan.values.items():
                for name in value.stands_for:
                    found.setdefault((option, name), []).append(view)
        return found


@dataclass(frozen=True)
class Guide:
    site: Site
    catalog: Catalog
    chapters: tuple[Chapter, ...]
    rules: Sequence[Rule]
    evidence: Evidence = field(default_factory=Evidence)
    hand_written: tuple[PlanView, ...] = ()
    """The plans of Markdown guides. Those are pages already, so they get only a status and a record."""

    @cached_property
    def views(self) -> tuple[PlanView, ...]:
        return tuple(view for chapter in self.chapters for view in chapter.views)

    @cached_property
    def releases(self) -> dict[str, Value]:
        """Those that some plan has, in the order in which they were written."""
        used = {view.release for view in self.views}
        options = [chapter.options["release"] for chapter in self.chapters if "release" in chapter.options]
        return {name: value for option in options for name, value in option.values.items() if name in used}

    @cached_property
    def troubled_stages(self) -> dict[str, list[Rule]]:
        """The failures that are known at each stage."""
        return {stage: [rule for rule in self.rules if stage in rule.stages] for stage in STAGES}

    @property
    def first_answer(self) -> PlanView | None:
        """Where a reader with no GPU and no token should start."""
        offered = (view for chapter in self.chapters for view in chapter.for_readers)
        easy = [
            view for view in offered if not (view.needs.gpu_count or view.needs.env or view.plan.shape_twin)
        ]
        easy.sort(key=lambda view: not view.plan.stand_in)
        easy = [view for view in easy if not view.plan.known_failure and view.run.status != "failed"]
        return next((view for view in easy if view.run.status == "passed"), easy[0] if easy else None)


def load_guide(project: Project, evidence: Path | None = None) -> Guide:
    catalog = load_catalog(project)
    site = load_site(project.shared, catalog.recipes)
    known = Evidence.read(evidence or project.evidence, for_readers=True)
    views: dict[str, list[PlanView]] = {name: [] for name in (*site.first, *catalog.recipes)}
    for status in known.statuses(catalog.plans):
        views[status.plan.recipe].append(PlanView(status))
    if known.damaged:  # the one that can't be read may be the failure that outranks a pass
        raise BadInput(*known.damaged)
    chapters, hand_written = [], []
    for name, own in views.items():
        loaded = catalog.recipes[name]
        if is_guide(loaded.path):
            hand_written += own
        else:
            recipe = loaded.recipe
            chapters.append(
                Chapter(name, recipe.title, recipe.text, loaded.options, tuple(own), site.try_first)
            )
    return Guide(site, catalog, tuple(chapters), load_rules(project.shared), known, tuple(hand_written))
