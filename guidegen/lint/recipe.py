"""Review plans for what is legal, but misleads. `check` warns of it all, and a run asks for its doubts."""

import difflib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from guidegen.bash.names import is_plain, names_in
from guidegen.bash.syntax import complaints
from guidegen.errors import BadInput, Doubt, Fault, Place
from guidegen.evidence.result import subject_of
from guidegen.evidence.store import Entry
from guidegen.plan.catalog import Catalog
from guidegen.plan.model import Part, Plan, Step, expanded_keys
from guidegen.plan.packages import ANY, LOCK_NAME, locked_versions
from guidegen.recipe.load import LoadedRecipe

if TYPE_CHECKING:
    from tree_sitter import Node

    from guidegen.bash.hidden import Pitfall

_BARE_WAIT = re.compile(r"^wait$", re.MULTILINE)


def written_steps(plan: Plan) -> list[Step]:
    """The steps that have an author's commands, a rehearsal's included."""
    replaced = (step.rehearse for step in plan.steps if step.rehearse and step.rehearse.replaced)
    return [step for step in (*plan.steps, *replaced) if step.is_bash]


def syntax_faults(plans: Iterable[Plan]) -> list[Fault]:
    """A guide has none: a block that bash can't parse is a question or, if it is marked to run, fails."""
    steps = [step for plan in plans for step in written_steps(plan) if not step.in_guide]
    unparsed = complaints(step.source for step in steps)
    faults = (
        Fault(f"bash can't parse the step '{step.label}': {unparsed[step.source]}", step.place)
        for step in steps
        if step.source in unparsed
    )
    return list(dict.fromkeys(faults))


def require_syntax(plans: Sequence[Plan]) -> None:
    if faults := syntax_faults(plans):
        raise BadInput(*faults)


def review(recipes: Mapping[str, LoadedRecipe], plans: Sequence[Plan]) -> list[Fault]:
    """The warnings for these plans, each ready to print. A step that bash can't parse is `BadInput`."""
    require_syntax(plans)
    found: list[Fault] = []
    for plan in plans:
        doubts = [*plan.doubts, *(doubt for step in plan.steps for doubt in step.doubts)]
        for version in filter(None, (plan, plan.rehearsal)):
            for part in version.parts:
                doubts += (doubt for _, doubt in _in_commands(part.steps, version, advice=True))
        doubts += (doubt for part in plan.parts for _, doubt in _ports(part, plan))
        found += (Fault(f"{doubt.message}; {doubt.remedy}", doubt.place) for doubt in doubts)
        found += (fault for step in plan.steps if step.lock for fault in _lock(step, plan))
        root = recipes[plan.recipe].root
        found += (fault for step in plan.steps if step.inputs for fault in _inputs(step, root))
        if plan.unplaced and not plan.shape_twin:
            message = f"{plan.name} has needs for a stage after its last step, so no step uses what it needs"
            found.append(Fault(message, plan.steps[-1].place))
    return [Fault(f"warning: {fault.message}", fault.place) for fault in dict.fromkeys(found)]


def doubts_in(part: Part, plan: Plan) -> Iterator[tuple[Step, Doubt]]:
    """What would go otherwise for a reader, and what may hide a failure where no run can see it."""
    yield from _in_commands(part.steps, plan)
    yield from _ports(part, plan)


def _in_commands(steps: Sequence[Step], plan: Plan, *, advice: bool = False) -> Iterator[tuple[Step, Doubt]]:
    written = [s for s in steps if s.has_bash and not is_plain(_bash_of(s))]
    if not written:
        return
    from guidegen.bash.parse import settles_jobs  # the grammar is slow to import
    from guidegen.lint.pasting import closed_terminals, pasted_differences

    settled = False
    read_later: set[str] = set()
    found: list[tuple[Step, Doubt]] = []
    for step in reversed(written):
        settled = settled or settles_jobs(_bash_of(step), bare_wait=True)
        # A server's helpers are stopped with it, and a guide's jobs are watched as they run.
        pitfalls = _unseen(step, jobs_settled=settled or bool(step.serve) or plan.detects_servers)
        if plan.detects_servers or _BARE_WAIT.search(_bash_of(step)):
            pitfalls = [pitfall for pitfall in pitfalls if pitfall[0].type != "&"]
        if step.kind != "session" and (not plan.rehearses or step.replaced):
            pitfalls += pasted_differences(step, None if step is steps[-1] else read_later)
            pitfalls += closed_terminals(step) if advice else ()
        pitfalls.sort(key=lambda pitfall: pitfall[0].start_byte)
        found[:0] = ((step, Doubt(_place_of(step, node), *said)) for node, *said in pitfalls)
        read_later |= names_in(_bash_of(step)).variables
    yield from found


def _bash_of(step: Step) -> str:
    return step.commands if step.kind == "session" else step.source


def _unseen(step: Step, *, jobs_settled: bool) -> "list[Pitfall]":
    """Where a failure could hide from the run too."""
    from guidegen.bash.hidden import hidden_failures
    from guidegen.bash.parse import text
    from guidegen.bash.suspects import watched_places

    found = []
    for commands in [exchange.commands for exchange in step.exchanges] or [step.source]:
        watched = () if step.serve else watched_places(commands)
        hidden = hidden_failures(commands, jobs_settled=jobs_settled)
        found += [pitfall for pitfall in hidden if pitfall[0] not in watched]
    # That group is ours, around commands that are shown failing.
    return [] if step.may_fail else [each for each in found if not text(each[0]).startswith("{ :\n")]


def _place_of(step: Step, node: "Node") -> Place:
    return step.place if step.kind == "session" else _place(step, node.start_point.row)


def _place(step: Step, row: int) -> Place:
    """The line of the file that a line of the commands came from. A template may have added lines."""
    if row < len(step.reading.lines):
        return step.reading.lines[row]
    start = step.source_lines or step.place
    if start.column > 1 or not Path(start.file).is_file():  # the commands start on their key's line
        return start
    lines = step.source.split("\n")
    wanted = lines[min(row, len(lines) - 1)].strip()
    written = Path(start.file).read_text("utf-8", "replace").split("\n")[start.line - 1 :] or [""]
    if row < len(written) and wanted and written[row].strip() == wanted:
        return replace(start, line=start.line + row)
    margin = written[0].removesuffix(written[0].lstrip())
    block = list(itertools.takewhile(lambda line: line.startswith(margin) or not line.strip(), written))

    def likeness(index: int) -> tuple[float, int]:
        return difflib.SequenceMatcher(None, wanted, block[index].strip()).ratio(), -abs(index - row)

    return replace(start, line=start.line + max(range(min(len(block), len(lines) + 20)), key=likeness))


def _ports(part: Part, plan: Plan) -> Iterator[tuple[Step, Doubt]]:
    """The runner sets these variables, and a reader does not."""
    for port in plan.ports:
        defaults: set[str] = set()
        for step in part.steps:
            names = names_in(step.source) if step.is_bash else None
            if names and port in names.assigned:
                break
            lines = step.source.split("\n") if names and port in names.variables else []
            for row, line in (*enumerate(lines), (0, expanded_keys(step))):
                for use in re.finditer(rf"(?<!\\)\$(?:{port}\b|\{{{port}(?::?-([^}}]+))?\}})", line):
                    if not use[1]:
                        remedy = f"give it a default, as in ${{{port}:-8000}}"
                        yield step, Doubt(_place(step, row), f"a reader has no ${port}", remedy)
                    elif len(defaults := defaults | {use[1]}) > 1:
                        message = f"${port} has the defaults {' and '.join(sorted(defaults))}"
                        yield step, Doubt(_place(step, row), message, "keep to one")


def _lock(step: Step, plan: Plan) -> Iterator[Fault]:
    from packaging.utils import canonicalize_version

    name, release = Path(step.lock).name, plan.selection.get("release")
    remedy = "run 'guidegen lock" + (f" --release {release}'" if release else "'")
    if not Path(step.lock).exists():
        yield Fault(f"the lock {name} does not exist, so it holds nothing; {remedy}", step.place)
        return
    if LOCK_NAME not in step.source and "PIP_CONSTRAINT" not in "".join(s.source for s in plan.steps):
        yield Fault(f"the commands do not use the lock; give pip '-c {LOCK_NAME}'", step.place)
    held = locked_versions(next(file.text for file in reversed(step.files) if file.name == LOCK_NAME))
    for package, version in plan.pins.items():
        if version == ANY or package in (*plan.candidate.pins, *plan.candidate.offered):
            continue
        if canonicalize_version(held.get(package, "")) != canonicalize_version(version.partition("+")[0]):
            has = f"{package}=={held[package]}" if package in held else f"no {package}"
            yield Fault(f"the lock {name} has {has}, but {version} is pinned; {remedy}", step.place)


def _inputs(step: Step, root: Path) -> Iterator[Fault]:
    for name in step.inputs:
        if name.startswith("/") and "$" not in name and not Path(name).resolve().is_relative_to(root):
            message = f"the input {name} is outside the project, so a reader may not have it"
            yield Fault(message, step.place)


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
