"""A project's recipes and their plans, and the request that narrows them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from guidegen.errors import BadInput, Fault, near_miss
from guidegen.plan.model import Candidate, Plan
from guidegen.plan.resolve import resolve
from guidegen.plan.slips import with_doubts
from guidegen.project import Project
from guidegen.recipe.load import LoadedRecipe, load_recipe

Narrowing = Mapping[str, Sequence[str]]
"""The values allowed for each option."""


@dataclass(frozen=True)
class Catalog:
    recipes: Mapping[str, LoadedRecipe]
    plans: tuple[Plan, ...]

    def narrowed(self, narrowing: Narrowing, *, on_request: bool = True) -> list[Plan]:
        """The plans that match. Without `on_request`, such a value counts only where it is named."""
        for option, wanted in narrowing.items():
            known = list(dict.fromkeys(p.selection[option] for p in self.plans if option in p.selection))
            if not known:
                options = {name for plan in self.plans for name in plan.selection}
                raise BadInput(f"--set: there is no option '{option}'{near_miss(option, options)}")
            for value in wanted:
                if value not in known:
                    hint = self._unlisted(option, value) or near_miss(value, known)
                    raise BadInput(f"--set: '{option}' is one of {', '.join(known)}, not '{value}'{hint}")
        plans = [
            plan
            for plan in self.plans
            if all(plan.selection.get(option) in wanted for option, wanted in narrowing.items())
            and (on_request or all(o in narrowing for o, value in plan.values.items() if value.on_request))
        ]
        if not plans:
            raise BadInput(
                "no plan has that selection; there are:\n" + "\n".join(f"  {p.name}" for p in self.plans)
            )
        return plans

    def _unlisted(self, option: str, value: str) -> str:
        exists = any((option, value) in loaded.value_origins for loaded in self.recipes.values())
        return ": that value exists, but no row of 'selections' lists it" if exists else ""

    def only(self, narrowing: Narrowing) -> Plan:
        """The one plan that matches."""
        plans = self.narrowed(narrowing, on_request=False)
        if len(plans) > 1:
            choices = "".join(f"\n  {' '.join(plan.arguments[1:])}" for plan in plans)
            raise BadInput(f"'{plans[0].recipe}' has {len(plans)} such plans; choose one:{choices}")
        return plans[0]


def load_catalog(project: Project, names: Iterable[str] = (), candidate: Candidate | None = None) -> Catalog:
    """The named recipes, or all of the project's, with their plans; or the faults of them all."""
    in_folders = {name: project.guides_under(name) for name in names}
    named = [project.recipe_path(name) for name, guides in in_folders.items() if not guides]
    paths = [*named, *(path for guides in in_folders.values() for path in guides)] or project.all_paths()
    if not paths:
        raise BadInput(f"there is no recipe in {project.recipes}")
    recipes: dict[str, LoadedRecipe] = {}
    plans: list[Plan] = []
    faults: list[Fault] = []
    for path in {path.resolve(): path for path in paths}.values():
        try:
            loaded = replace(load_recipe(path), name=project.name_of(path))
            if (other := recipes.setdefault(loaded.name, loaded)) is not loaded:
                raise BadInput(
                    f"{other.path} and {path} are both the recipe '{loaded.name}'; name one at a time"
                )
            plans += (
                p for p in resolve(loaded, candidate) if path in named or not in_folders or _has_code(p)
            )
        except BadInput as error:
            faults += error.faults
    if faults:
        raise BadInput(*faults)
    if in_folders and not plans:
        raise BadInput(f"no guide in {', '.join(in_folders)} has anything to run")
    return Catalog(recipes, tuple(with_doubts(plans, recipes)))


def _has_code(plan: Plan) -> bool:
    """A folder has pages of prose too, which are no guides."""
    return any((step.runs or step.doubts) and not step.reading.setup for step in plan.steps)


def rehearsals(plans: Sequence[Plan]) -> list[Plan]:
    """What `--rehearse` runs of these plans."""
    if found := [plan.rehearsal for plan in plans if plan.rehearsal]:
        return found
    raise BadInput("--rehearse: no step of these plans has 'rehearse'")


@dataclass(frozen=True)
class Request:
    recipes: Sequence[str] = ()
    narrowing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    pins: Mapping[str, str] = field(default_factory=dict)
    wheels: Path | None = None
    work: Path | None = None
    evidence: Path | None = None
    fresh: bool = False
    max_download: str = ""
    """A size as people write it, if it is not the default."""
    strict: bool = False
    rehearse: bool = False
    outdated: bool = False
    unconfined: bool = False
    until: str = ""
    keep_going: bool = False

    def arguments(self, plan: Plan | None = None) -> list[str]:
        """What follows `guidegen verify`: for all that is asked, or for one plan of `recipes`."""
        narrowing = {option: [value] for option, value in plan.selection.items()} if plan else self.narrowing
        words = list(self.recipes or ([plan.recipe] if plan else []))
        pairs = [("--set", f"{option}={value}") for option, values in narrowing.items() for value in values]
        pins = {**(plan.candidate.pins if plan else {}), **self.pins}
        pairs += [("--pin", f"{name}=={version}") for name, version in pins.items()]
        values = {"wheels": self.wheels, "work": self.work, "evidence": self.evidence}
        pairs += [(f"--{name}", str(value)) for name, value in values.items() if value]
        pairs += [("--max-download", self.max_download)] if self.max_download else []
        flags = {
            "fresh": self.fresh,
            "strict": self.strict,
            "rehearse": self.rehearse,
            "outdated": self.outdated,
            "unconfined": self.unconfined,
        }
        return [
            *words,
            *(word for pair in pairs for word in pair),
            *(f"--{f}" for f, on in flags.items() if on),
        ]
