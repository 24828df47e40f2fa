"""`verify --update`: run guides, mend them, and run those that changed again."""

from collections.abc import Sequence
from dataclasses import replace

from guidegen.cli.progress import Display
from guidegen.errors import BadInput
from guidegen.plan.catalog import Request
from guidegen.project import Project
from guidegen.run.record import Outcome
from guidegen.run.update import Update, contents_of, updates_for
from guidegen.run.verify import Verification, prepare

_ROUNDS = 5
"""A new mark may let the next run get further, and so find more to mend."""


def run_and_update(
    project: Project, request: Request, asked: Verification, jobs: int, screen: Display
) -> tuple[Verification, list[Outcome]]:
    """The plans as they then stand, each with its last run: a status is never taken on trust."""
    contents = contents_of(asked.to_run)
    if not contents:
        raise BadInput("--update mends Markdown guides, and none is named")
    runs = asked.run(jobs, screen.plan)
    last = {run.result.plan.name: run for run in runs}
    for number in range(_ROUNDS):
        updates = [] if asked.settings.cancel.is_set() else updates_for(runs, contents)
        if not updates:
            screen.say("Nothing more to update." if number else "Nothing to update.")
            break
        changed = {update.path.resolve() for update in updates}
        plans = [run.result.plan for run in runs if not changed.isdisjoint(contents_of([run.result.plan]))]
        paths = [str(asked.catalog.recipes[plan.recipe].path) for plan in plans]
        again = _written(updates, project, replace(request, recipes=paths, outdated=False), screen)
        again = replace(again, settings=replace(again.settings, cancel=asked.settings.cancel))
        contents = contents_of(again.to_run)
        runs = again.run(jobs, screen.plan)
        last |= {run.result.plan.name: run for run in runs}
        if not any(update.has_marks for update in updates):
            break
    real = [run.result.plan for run in last.values()]
    return replace(asked, plans=real), list(last.values())


def _written(updates: Sequence[Update], project: Project, request: Request, screen: Display) -> Verification:
    """If one file can't be written, or a guide then does not load, all are put back."""
    written = []
    try:
        for update in updates:
            update.write()
            written.append(update)
        again = prepare(project, request, screen.step)
    except BadInput as error:
        for update in written:
            update.undo()
        raise BadInput("--update was taken back:", *error.faults) from None
    for update in updates:
        screen.say(f"{update.diff()}\n")
    return again
