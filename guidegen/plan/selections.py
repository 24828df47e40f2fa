"""Which selections a recipe has, and which of its conditions hold for one."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping

from guidegen.errors import BadInput, Fault, near_miss
from guidegen.recipe import limits
from guidegen.recipe.load import LoadedRecipe, Origin
from guidegen.recipe.schema import Condition, Conditional, Option, Selections

Selection = dict[str, str]


def _matching(option: Option, names: tuple[str, ...]) -> list[str]:
    """The values that have one of these names or tags, in the order asked for."""
    found = (key for name in names for key, value in option.values.items() if name in (key, *value.tags))
    return list(dict.fromkeys(found))


def chosen(conditional: Conditional, names: Callable[[str], Collection[str]]) -> bool:
    """`names` gives an option's chosen value and its tags, or nothing if there is no such option."""

    def holds(condition: Condition) -> bool:
        return all(not set(wanted).isdisjoint(names(option)) for option, wanted in condition.items())

    return (not conditional.when or any(map(holds, conditional.when))) and not any(
        map(holds, conditional.unless)
    )


def applies(conditional: Conditional, selection: Selection, options: Mapping[str, Option]) -> bool:
    def names(option: str) -> tuple[str, ...]:
        value = selection.get(option)
        return () if value is None else (value, *options[option].values[value].tags)

    return chosen(conditional, names)


def names_of(options: Mapping[str, Option]) -> dict[str, list[str]]:
    """What a condition may name for each option: its values and their tags."""
    return {
        name: [*option.values, *(tag for value in option.values.values() for tag in value.tags)]
        for name, option in options.items()
    }


def unknown_names(condition: Condition, origin: Origin, known: Mapping[str, list[str]]) -> Iterator[Fault]:
    for name, wanted in condition.items():
        if name not in known:
            yield origin.at(name).fault(f"there is no option '{name}'{near_miss(name, known)}", key=True)
            continue
        for index, word in enumerate(wanted):
            if word not in known[name]:
                yield origin.at(name, index).fault(
                    f"'{name}' has no value or tag '{word}'{near_miss(word, known[name])}"
                )


def conditions_of(loaded: LoadedRecipe) -> Iterator[tuple[Condition, Origin]]:
    """Every condition that bears on a recipe, those of its shared files included."""
    top = loaded.origin
    conditionals: list[tuple[Conditional, Origin]] = [
        *((known, top.at("known_failures", i)) for i, known in enumerate(loaded.recipe.known_failures)),
        *(pair for step in loaded.steps for pair in step.conditions),
        *(
            (override, origin.at("overrides", index))
            for (option, value), origin in loaded.value_origins.items()
            for index, override in enumerate(loaded.options[option].values[value].overrides)
        ),
    ]
    for conditional, origin in conditionals:
        for key, conditions in (("when", conditional.when), ("unless", conditional.unless)):
            yield from ((condition, origin.at(key, index)) for index, condition in enumerate(conditions))
    yield from ((row.of, top.at("selections", i, "of")) for i, row in enumerate(loaded.recipe.selections))


def condition_faults(loaded: LoadedRecipe) -> Iterator[Fault]:
    """A misspelt name would quietly drop a step, so each is a fault.

    Shared files may speak of what only other recipes have; `slips` holds them to the whole project.
    """
    known = names_of(loaded.options)
    for condition, origin in conditions_of(loaded):
        if origin.document is loaded.origin.document:
            yield from unknown_names(condition, origin, known)


def selections_of(loaded: LoadedRecipe) -> list[tuple[Selection, Selections, Origin]]:
    """Each selection, with the first row that lists it."""
    found: dict[tuple[str, ...], tuple[Selection, Selections, Origin]] = {}
    for listing in listings(loaded):
        found.setdefault(tuple(listing[0].values()), listing)
    return list(found.values())


def listings(loaded: LoadedRecipe) -> Iterator[tuple[Selection, Selections, Origin]]:
    """The selections of each row in turn. Two rows may list the same one."""
    options, rows = loaded.options, loaded.recipe.selections
    if not rows and len(options) > 1:
        message = "with several options, list the selections that exist; 'selections: [{of: {}}]' means all"
        raise BadInput(loaded.origin.at("options").fault(message, key=True))
    listed = 0
    for index, row in enumerate(rows or (Selections.model_construct(of={}),)):
        origin = loaded.origin.at("selections", index)
        axes = [
            _matching(o, row.of[name]) if name in row.of else list(o.values) for name, o in options.items()
        ]
        listed += math.prod(map(len, axes))
        if not all(axes):
            raise BadInput(origin.fault("this row lists no selection"))
        if listed > limits.PLANS:
            raise BadInput(origin.fault(f"the recipe has more than the limit of {limits.PLANS:,} plans"))
        if listed * len(loaded.steps) > limits.RECIPE_STEPS:
            raise BadInput(
                origin.fault(f"the plans have more than the limit of {limits.RECIPE_STEPS:,} steps in all")
            )
        for values in itertools.product(*axes):
            yield dict(zip(options, values, strict=True)), row, origin
