"""What a recipe or a candidate says to no effect. Each slip may drop a step or a check, and so is a doubt."""

import contextlib
import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from guidegen.errors import BadInput, Doubt, Fault, Place, near_miss
from guidegen.plan.model import Plan
from guidegen.plan.packages import LOCK_NAME, package_name
from guidegen.plan.selections import (
    Selection,
    applies,
    conditions_of,
    listings,
    names_of,
    selections_of,
    unknown_names,
)
from guidegen.project import recipes_in
from guidegen.recipe.load import LoadedRecipe, Origin, load_recipe
from guidegen.recipe.schema import Selections

Neighbours = Callable[[], list[LoadedRecipe]]
"""The recipes that share files with one. They are loaded only if there is a doubt for them to settle."""
Slip = tuple[Doubt, Selection]
"""A doubt, and the values of the plans that it bears on."""

INSTALLS = re.compile(r"\b(?:pip[\d.x]*|uv|poetry)\s")


def with_doubts(plans: Sequence[Plan], recipes: Mapping[str, LoadedRecipe]) -> list[Plan]:
    """The plans of these recipes, each with the slips that bear on it."""
    beside = {r.shared: cache(partial(_recipes_beside, r, recipes)) for r in recipes.values()}
    slips = {name: list(_slips(loaded, beside[loaded.shared])) for name, loaded in recipes.items()}
    idle = list(_idle_candidate(plans))
    found = []
    for plan in plans:
        doubts = [doubt for doubt, values in slips[plan.recipe] if values.items() <= plan.selection.items()]
        doubts += [Doubt(plan.steps[0].place, message, remedy) for message, remedy in idle]
        found.append(replace(plan, doubts=(*plan.doubts, *doubts)) if doubts else plan)
    return found


def _idle_candidate(plans: Sequence[Plan]) -> Iterator[tuple[str, str]]:
    """Whether a plan that does name the candidate installs it is seen when it runs."""
    candidate = plans[0].candidate
    if not (candidate.pins or candidate.wheels):
        return
    pinned = sorted({package_name(n) for plan in plans for value in plan.values.values() for n in value.pins})
    for name in candidate.pins:
        hint = "" if name in pinned else near_miss(name, pinned)
        if hint:  # it would add a package, and leave the one that was meant as it was
            yield f"--pin {name} replaces no pinned package, and adds one{hint}", "correct the name"
        elif not any(asks_for(plan, name) for plan in plans):
            yield f"no step installs the candidate's {name}", "install it with: pip install {{ pins }}"
    if candidate.wheels and not any(INSTALLS.search(text_of(plan)) for plan in plans):
        yield "no step installs the candidate's wheels", "install them with pip, or leave out --wheels"


def text_of(plan: Plan) -> str:
    """The commands and the files, less a lock, which installs nothing."""
    files = (file.text for step in plan.steps for file in step.files if file.name != LOCK_NAME)
    return "\n".join([*(step.commands for step in plan.steps), *files])


def asks_for(plan: Plan, package: str) -> bool:
    """Whether its commands or its files name the version of this package that the candidate pins."""
    name = re.escape(package).replace(r"\-", "[-_.]+")
    pin = rf"{name}(?:\[[^]]*\])?=={re.escape(plan.candidate.pins[package])}"
    return bool(re.search(pin, text_of(plan), re.IGNORECASE))


def _recipes_beside(loaded: LoadedRecipe, known: Mapping[str, LoadedRecipe]) -> list[LoadedRecipe]:
    by_path = {recipe.path: recipe for recipe in known.values()}
    found = []
    with contextlib.suppress(BadInput):  # another recipe's faults are not this one's
        for path in recipes_in(loaded.shared.parent).values():
            with contextlib.suppress(BadInput):
                found.append(by_path.get(path) or load_recipe(path))
    return found


def _doubt(fault: Fault, remedy: str) -> Doubt:
    return Doubt(fault.place or Place(""), fault.message, remedy)


def _slips(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Slip]:
    yield from _unknown_to_all(loaded, neighbours)
    yield from _misspelt_tags(loaded, neighbours)
    yield from _hidden_rows(loaded)
    yield from _hidden_variables(loaded, neighbours)
    selections = [selection for selection, _, _ in selections_of(loaded)]
    for entry in loaded.steps:
        holds = (all(applies(c, s, loaded.options) for c, _ in entry.conditions) for s in selections)
        if entry.conditions and entry.origin.document is loaded.origin.document and not any(holds):
            fault = entry.origin.fault(f"no plan has the step '{entry.step.id}': its conditions never hold")
            yield _doubt(fault, "correct its 'when' or 'unless', or delete the step"), {}


def _unknown_to_all(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Slip]:
    known = names_of(loaded.options)
    doubts = [pair for pair in conditions_of(loaded) if any(unknown_names(*pair, known))]
    for other in neighbours() if doubts else ():
        for option, names in names_of(other.options).items():
            known.setdefault(option, []).extend(names)
    for condition, origin in doubts:
        for fault in unknown_names(condition, origin, known):
            told = Fault(f"this condition holds in no recipe of the project: {fault.message}", fault.place)
            yield _doubt(told, "correct the name, or delete it from the condition"), {}


def _asked_for(recipes: list[LoadedRecipe]) -> dict[str, set[str]]:
    asked: dict[str, set[str]] = defaultdict(set)
    for condition, _ in (pair for recipe in recipes for pair in conditions_of(recipe)):
        for option, names in condition.items():
            asked[option].update(names)
    return asked


def _misspelt_tags(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Slip]:
    """The slip on the value's side: a tag that nothing asks for, and that is nearly one that is asked for."""
    asked = _asked_for([loaded])
    for (option, name), origin in loaded.value_origins.items():
        tags = loaded.options[option].values[name].tags
        for index, tag in enumerate(tags):
            others = sorted(asked[option] - {name, *tags}) if tag not in asked[option] else []
            # Tags such as `fp8` and `fp16` are kin, not slips.
            others = [other for other in others if re.sub(r"\d", "", other) != re.sub(r"\d", "", tag)]
            close = difflib.get_close_matches(tag, others, n=1, cutoff=0.8)
            if close and tag not in _asked_for(neighbours())[option]:
                message = f"no condition asks for the tag '{tag}'; did you mean '{close[0]}'?"
                fault = origin.at("tags", index).fault(message)
                yield _doubt(fault, f"write '{close[0]}', or delete the tag"), {option: name}


def _hidden_rows(loaded: LoadedRecipe) -> Iterator[Slip]:
    first: dict[tuple[str, ...], tuple[Selections, Origin]] = {}
    for selection, row, origin in listings(loaded):
        winner, there = first.setdefault(tuple(selection.values()), (row, origin))
        lost = [
            f"'{key}'"
            for key, ours, theirs in (("vars", row.vars, winner.vars), ("needs", row.needs, winner.needs))
            if ours.keys() - theirs.keys()
            # A special row above a general one is how an exception is written.
            or (not ours.items() <= theirs.items() and not _is_within(winner, row, loaded))
        ]
        if lost:
            plan = " ".join(map("=".join, selection.items()))
            fault = origin.fault(
                f"the row at line {there.document.place(*there.keys).line} lists {plan} first, "
                f"so that plan does not get this row's {' and '.join(lost)}"
            )
            yield _doubt(fault, "move this row above that one"), selection


def _is_within(inner: Selections, outer: Selections, loaded: LoadedRecipe) -> bool:
    listed = list(listings(loaded))
    ours, theirs = ({tuple(s.values()) for s, r, _ in listed if r is row} for row in (inner, outer))
    return ours < theirs


def _overridden(loaded: LoadedRecipe, selection: Selection, row: Selections, option: str) -> set[str]:
    """The variables that something sets over those of this option's value."""
    values = [loaded.options[name].values[value] for name, value in selection.items()]
    later = [value.vars for value in values[list(selection).index(option) + 1 :]]
    overrides = [o.vars for v in values for o in v.overrides if applies(o, selection, loaded.options)]
    return set(row.vars).union(*later, *overrides)


def _taking_effect(loaded: LoadedRecipe) -> dict[tuple[str, str], set[str]]:
    """For each value that some plan has, those of its variables that some plan gets."""
    found: dict[tuple[str, str], set[str]] = defaultdict(set)
    for selection, row, _ in selections_of(loaded):
        for option, name in selection.items():
            written = loaded.options[option].values[name].vars
            found[option, name] |= written.keys() - _overridden(loaded, selection, row, option)
    return found


def _hidden_variables(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Slip]:
    for (option, name), effective in _taking_effect(loaded).items():
        origin = loaded.value_origins[option, name]
        for variable in sorted(loaded.options[option].values[name].vars.keys() - effective):
            is_shared = origin.document is not loaded.origin.document
            if not (is_shared and any(_uses(other, option, name, variable) for other in neighbours())):
                message = f"'{variable}' never takes effect: every plan with {option}={name} overrides it"
                fault = origin.at("vars", variable).fault(message, key=True)
                yield _doubt(fault, "set it under 'overrides', or delete it"), {option: name}


def _uses(loaded: LoadedRecipe, option: str, name: str, variable: str) -> bool:
    written = repr([loaded.recipe.vars, [entry.step for entry in loaded.steps]])
    with contextlib.suppress(BadInput):
        if re.search(rf"\{{[{{%][^}}]*\b{variable}\b", written):
            return variable in _taking_effect(loaded).get((option, name), ())
    return False
