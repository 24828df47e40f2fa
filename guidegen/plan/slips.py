"""What a recipe says to no effect: a misspelt tag, a row or a variable that another one hides."""

import contextlib
import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from guidegen.errors import BadInput, Fault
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


def recipes_beside(loaded: LoadedRecipe) -> list[LoadedRecipe]:
    found = []
    with contextlib.suppress(BadInput):  # another recipe's faults are not this one's
        for path in recipes_in(loaded.shared.parent).values():
            with contextlib.suppress(BadInput):
                found.append(load_recipe(path))
    return found


def slips(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Fault]:
    yield from _unknown_to_all(loaded, neighbours)
    yield from _misspelt_tags(loaded, neighbours)
    yield from _hidden_rows(loaded)
    yield from _hidden_variables(loaded, neighbours)
    selections = [selection for selection, _, _ in selections_of(loaded)]
    for entry in loaded.steps:
        holds = (all(applies(c, s, loaded.options) for c, _ in entry.conditions) for s in selections)
        if entry.conditions and entry.origin.document is loaded.origin.document and not any(holds):
            yield entry.origin.fault(f"no plan has the step '{entry.step.id}': its conditions never hold")


def _unknown_to_all(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Fault]:
    known = names_of(loaded.options)
    doubts = [pair for pair in conditions_of(loaded) if any(unknown_names(*pair, known))]
    for other in neighbours() if doubts else ():
        for option, names in names_of(other.options).items():
            known.setdefault(option, []).extend(names)
    for condition, origin in doubts:
        for fault in unknown_names(condition, origin, known):
            yield Fault(f"this condition holds in no recipe of the project: {fault.message}", fault.place)


def _asked_for(recipes: list[LoadedRecipe]) -> dict[str, set[str]]:
    asked: dict[str, set[str]] = defaultdict(set)
    for condition, _ in (pair for recipe in recipes for pair in conditions_of(recipe)):
        for option, names in condition.items():
            asked[option].update(names)
    return asked


def _misspelt_tags(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Fault]:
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
                yield origin.at("tags", index).fault(message)


def _hidden_rows(loaded: LoadedRecipe) -> Iterator[Fault]:
    first: dict[tuple[str, ...], tuple[Selections, Origin]] = {}
    told = set()
    for selection, row, origin in listings(loaded):
        winner, there = first.setdefault(tuple(selection.values()), (row, origin))
        lost = [
            f"'{key}'"
            for key, ours, theirs in (("vars", row.vars, winner.vars), ("needs", row.needs, winner.needs))
            if ours.keys() - theirs.keys()
            # A special row above a general one is how an exception is written.
            or (not ours.items() <= theirs.items() and not _is_within(winner, row, loaded))
        ]
        if lost and origin.keys not in told:
            told.add(origin.keys)
            plan = " ".join(map("=".join, selection.items()))
            yield origin.fault(
                f"the row at line {there.document.place(*there.keys).line} lists {plan} first, "
                f"so that plan does not get this row's {' and '.join(lost)}"
            )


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


def _hidden_variables(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Fault]:
    for (option, name), effective in _taking_effect(loaded).items():
        origin = loaded.value_origins[option, name]
        for variable in sorted(loaded.options[option].values[name].vars.keys() - effective):
            is_shared = origin.document is not loaded.origin.document
            if not (is_shared and any(_uses(other, option, name, variable) for other in neighbours())):
                yield origin.at("vars", variable).fault(
                    f"'{variable}' never takes effect: every plan with {option}={name} overrides it; "
                    "to win over later options, set it under 'overrides'",
                    key=True,
                )


def _uses(loaded: LoadedRecipe, option: str, name: str, variable: str) -> bool:
    written = repr([loaded.recipe.vars, [entry.step for entry in loaded.steps]])
    with contextlib.suppress(BadInput):
        if re.search(rf"\{{[{{%][^}}]*\b{variable}\b", written):
            return variable in _taking_effect(loaded).get((option, name), ())
    return False
