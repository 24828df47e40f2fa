"""What a project has, but does not offer: a value that no plan has, and a plan that has quietly gone."""

from collections.abc import Iterable, Iterator

from guidegen.errors import Fault, Place
from guidegen.evidence.status import subject_of
from guidegen.evidence.store import Entry
from guidegen.plan.catalog import Catalog


def unoffered(checked: Catalog, whole: Catalog) -> Iterator[Fault]:
    """A shared value needs a plan in only one of the `whole` project's recipes."""

    def places(catalog: Catalog) -> Iterator[Place | None]:
        for plan in catalog.plans:
            origins = catalog.recipes[plan.recipe].value_origins
            yield from (origins[choice].fault("", key=True).place for choice in plan.selection.items())

    seen = {*places(checked), *places(whole)}
    for loaded in checked.recipes.values():
        for (option, value), origin in loaded.value_origins.items():
            message = f"warning: no plan has {option}={value}; list it in a row of a recipe's 'selections'"
            fault = origin.fault(message, key=True)
            if fault.place not in seen:
                seen.add(fault.place)
                yield fault


def withdrawn(catalog: Catalog, entries: Iterable[Entry]) -> Iterator[Fault]:
    """Plans that have evidence, and whose values are all still there. A tag that is moved takes them away."""
    gone = []
    for recipe, choices in {entry.subject for entry in entries} - set(map(subject_of, catalog.plans)):
        loaded, selection = catalog.recipes.get(recipe), dict(choices)
        if loaded and selection.keys() == loaded.options.keys() and choices <= loaded.value_origins.keys():
            gone.append((recipe, " ".join(f"{option}={selection[option]}" for option in loaded.options)))
    for recipe, name in sorted(gone):
        message = (
            f"warning: no row lists '{name}' any more, though it has evidence; "
            "put back the row or the tag, or delete its records"
        )
        yield catalog.recipes[recipe].origin.at("selections").fault(message, key=True)
