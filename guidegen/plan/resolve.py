"""Resolve a recipe into one plan for each of its selections. Resolving runs nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from guidegen.errors import BadInput, Fault, near_miss
from guidegen.plan import packages, wrappers
from guidegen.plan.model import Candidate, Checkout, File, Mock, Part, Plan, Step
from guidegen.plan.scope import Scope
from guidegen.plan.selections import Selection, applies, condition_faults, selections_of
from guidegen.plan.steps import joined, read_file, resolve_step, with_rehearsal
from guidegen.plan.wrappers import opening
from guidegen.project import repository_of
from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import STAGES, Stage
from guidegen.recipe.load import LoadedRecipe, LoadedStep, Origin
from guidegen.recipe.schema import Selections
from guidegen.recipe.step import RUNNING


def resolve(loaded: LoadedRecipe, candidate: Candidate | None = None) -> list[Plan]:
    """All the plans of a recipe, or every fault that any of them has."""
    faults = [*condition_faults(loaded), *_name_faults(loaded)]
    plans, mocks = [], Mocks(loaded)
    for selection, row, origin in () if faults else selections_of(loaded):
        try:
            plans.append(mocks.added_to(_plan(loaded, selection, row, origin, candidate or Candidate())))
        except BadInput as error:
            faults += error.faults
    if faults:
        raise BadInput(*faults)
    return plans


def _name_faults(loaded: LoadedRecipe) -> Iterator[Fault]:
    ids = [entry.step.id for entry in loaded.steps]
    for index, known in enumerate(loaded.recipe.known_failures):
        if known.step and known.step not in ids:
            origin = loaded.origin.at("known_failures", index, "step")
            yield origin.fault(f"there is no step '{known.step}'{near_miss(known.step, ids)}")
    for entry in loaded.steps:
        if entry.step.ready and not entry.step.serve and loaded.recipe.servers != "detected":
            yield entry.origin.fault("'serve' and 'ready' go together")
    for name, option in loaded.options.items():
        for key, value in option.values.items():
            if value.shape_twin and not value.stands_for:
                yield loaded.value_origins[name, key].fault("a shape twin says what it 'stands_for'")


def _plan(
    loaded: LoadedRecipe, selection: Selection, row: Selections, at: Origin, candidate: Candidate
) -> Plan:
    recipe, options = loaded.recipe, loaded.options
    values = {option: options[option].values[name] for option, name in selection.items()}
    layers: list[tuple[dict[str, Any], Origin]] = [
        (recipe.vars, loaded.origin),
        *((value.vars, loaded.value_origins[option, selection[option]]) for option, value in values.items()),
        *(
            (override.vars, loaded.value_origins[option, selection[option]].at("overrides", index))
            for option, value in values.items()
            for index, override in enumerate(value.overrides)
            if applies(override, selection, options)
        ),
        (row.vars, at),
    ]
    written = {
        name: (value, origin.at("vars", name)) for layer, origin in layers for name, value in layer.items()
    }
    pinned = packages.overridden(
        {n: v for value in values.values() for n, v in value.pins.items()}, candidate.pins
    )
    fixed = {"pins": packages.pip_arguments(pinned), **selection}
    if taken := next((name for name in written if name in fixed), None):
        raise BadInput(
            written[taken][1].fault(f"the name '{taken}' is taken by an option or the pins", key=True)
        )
    scope = Scope(fixed, written, recipe.templates)

    chosen = [s for s in loaded.steps if all(applies(c, selection, options) for c, _ in s.conditions)]
    if not chosen:
        raise BadInput(at.fault(f"no step is left for {selection}"))
    *needs, unplaced = _needs_by_step(chosen, [*(value.needs for value in values.values()), row.needs])
    steps, faults = [], list(_order_faults(chosen))
    for entry, extra in zip(chosen, needs, strict=True):
        try:
            step = resolve_step(entry, scope, joined(extra, entry.step.needs), loaded.root, candidate)
            steps.append(with_rehearsal(step, entry, scope, extra, loaded.root, candidate))
        except BadInput as error:
            faults += error.faults
    if faults:
        raise BadInput(*faults)
    split = next((index for index, step in enumerate(steps) if step.carry), len(steps))
    return Plan(
        recipe=loaded.name,
        title=recipe.title,
        selection=selection,
        values=values,
        parts=tuple(_part(part) for part in (steps[:split], steps[split:]) if part),
        pins={packages.package_name(name): version for name, version in pinned.items()},
        candidate=candidate,
        secrets=recipe.secrets,
        ports=recipe.ports,
        known_failure=next((k for k in recipe.known_failures if applies(k, selection, options)), None),
        clean=recipe.environment == "clean",
        allowed=loaded.allowed,
        unplaced=unplaced,
        detects_servers=recipe.servers == "detected",
        scratch=recipe.scratch,
        writes=recipe.writes,
        allow_sudo="sudo" in recipe.allow,
        checkout=(checkout := _checkout(loaded)),
        opening=opening(steps, recipe, checkout),
    )


def _checkout(loaded: LoadedRecipe) -> Checkout | None:
    if (start := loaded.recipe.checkout) is None:
        return None
    root = repository_of(loaded.path)
    folder = (root / start).resolve()
    if not folder.is_dir() or not folder.is_relative_to(root):
        raise BadInput(loaded.origin.at("checkout").fault(f"'{start}' is not a folder of {root}"))
    return Checkout(root, str(folder.relative_to(root)))


def _part(steps: Sequence[Step]) -> Part:
    return Part(tuple(steps), "\n".join(map(wrappers.stop, Part(tuple(steps)).left_running)))


def _needs_by_step(steps: Sequence[LoadedStep], tables: Sequence[dict[Stage, Needs]]) -> list[Needs | None]:
    """What the selection needs for each stage: at its first step, or the next stage's, or after the last."""
    needs: list[Needs | None] = [None] * (len(steps) + 1)
    for stage, extra in (item for table in tables for item in table.items()):
        later = (
            i
            for then in STAGES[STAGES.index(stage) :]
            for i, s in enumerate(steps)
            if s.step.stage == then and s.step.kind in RUNNING
        )
        index = next(later, len(steps))
        needs[index] = joined(extra, needs[index])
    return needs


def _order_faults(steps: Sequence[LoadedStep]) -> Iterator[Fault]:
    seen: dict[str, Origin] = {}
    running: dict[str, str] = {}
    carried = False
    for index, entry in enumerate(steps):
        step, origin = entry.step, entry.origin
        if (first := seen.setdefault(step.id, origin)) is not origin:
            yield origin.at("id").fault(f"duplicate step id '{step.id}', first at {first.fault('').place}")
        if step.carry:
            if carried or index == 0:
                yield origin.at("carry").fault("a plan has one 'carry' at most, and not on its first step")
            carried = True
            running.clear()
        if step.serve and (other := running.setdefault(wrappers.pid_variable(step.id), step.id)) != step.id:
            yield origin.at("id").fault(
                f"this id is too like '{other}': bash would keep both in one variable"
            )
        if step.stop and running.pop(wrappers.pid_variable(step.stop), None) != step.stop:
            hint = near_miss(step.stop, running.values())
            yield origin.at("stop").fault(f"no server '{step.stop}' is running at this step{hint}")


class Mocks:
    """Those of one recipe. Each one's files are read once, however many plans have it."""

    def __init__(self, loaded: LoadedRecipe) -> None:
        self._loaded = loaded
        self._files: dict[str, tuple[File, ...]] = {}

    def added_to(self, plan: Plan) -> Plan:
        """A plan in which no step needs a GPU has no use for one."""
        for option, value in plan.values.items():
            if value.mock and plan.needs.gpu_count:
                return replace(plan, mock=self._mock(value.mock, plan, option))
        return plan

    def _mock(self, name: str, plan: Plan, option: str) -> Mock:
        written, origin = self._loaded.mocks[name]
        gpu = plan.needs.gpu or ""
        if gpu not in written.cards:
            asker = self._loaded.value_origins[option, plan.selection[option]].at("mock")
            lack = (
                f"has no card '{gpu}'{near_miss(gpu, written.cards)}"
                if gpu
                else "needs 'needs.gpu' to be set"
            )
            raise BadInput(asker.fault(f"the mock '{name}' {lack}"))
        if name not in self._files:
            self._files[name] = tuple(
                read_file(file, origin.at("files", index), self._loaded.root)
                for index, file in enumerate(written.files)
            )
        card = written.cards[gpu]
        return Mock(self._files[name], written.commands, written.build, written.enter, card, written.errors)
