"""The Python API, which `guidegen` hands on. It raises `BadInput` or `OSError`, and never prints."""

import io
from collections.abc import Callable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.evidence.record import StepResult
from guidegen.evidence.result import Result
from guidegen.evidence.status import Evidence, PlanStatus
from guidegen.findings.explain import explain as explain_log
from guidegen.findings.model import Finding
from guidegen.findings.rules import rules_for
from guidegen.plan.catalog import Request, load_catalog
from guidegen.plan.model import Plan, Step
from guidegen.plan.packages import parse_pins
from guidegen.project import Project
from guidegen.run.settings import no_progress
from guidegen.run.verify import verify as verify_request
from guidegen.site.pages import Rendered, publish
from guidegen.workspace.pip import candidate_of

__all__ = ["BadInput", "Finding", "Plan", "PlanStatus", "Rendered", "Result", "Step", "StepResult"]

Where = str | PathLike[str]
Choices = Mapping[str, str | Sequence[str]]


def _path(place: Where | None) -> Path | None:
    return None if place is None else Path(place)


def _names(recipes: Sequence[Where]) -> list[str]:
    return [fspath(recipe) for recipe in recipes]


def _project(place: Where | None, evidence: Where | None = None) -> Project:
    if place is not None and not Path(place).is_dir():
        raise BadInput(f"{fspath(place)}: no such folder")
    return Project.find(_path(place), _path(evidence))


def _narrowing(select: Choices | None) -> dict[str, Sequence[str]]:
    return {
        option: [wanted] if isinstance(wanted, str) else wanted for option, wanted in (select or {}).items()
    }


def _pins(pins: Mapping[str, str] | None) -> dict[str, str]:
    return parse_pins(f"{name}=={version}" for name, version in (pins or {}).items())


def load(
    *recipes: Where,
    project: Where | None = None,
    select: Choices | None = None,
    pins: Mapping[str, str] | None = None,
    wheels: Where | None = None,
) -> list[Plan]:
    """The plans of these recipes or Markdown guides, or of all the project's. Nothing is run."""
    catalog = load_catalog(_project(project), _names(recipes), candidate_of(_pins(pins), _path(wheels)))
    return catalog.narrowed(_narrowing(select))


def verify(
    *recipes: Where,
    project: Where | None = None,
    select: Choices | None = None,
    pins: Mapping[str, str] | None = None,
    wheels: Where | None = None,
    work: Where | None = None,
    evidence: Where | None = None,
    fresh: bool = False,
    rehearse: bool = False,
    outdated: bool = False,
    unconfined: bool = False,
    max_download: str = "",
    jobs: int = 1,
    progress: Callable[[Plan, Step, StepResult | None], None] | None = None,
) -> list[PlanStatus]:
    """Run the plans, and record them. A plan that fails is a result, and raises nothing."""
    if jobs < 1:
        raise BadInput(f"jobs is at least 1, not {jobs}")
    request = Request(
        recipes=_names(recipes),
        narrowing=_narrowing(select),
        pins=_pins(pins),
        wheels=_path(wheels),
        work=_path(work),
        evidence=_path(evidence),
        fresh=fresh,
        max_download=max_download,
        rehearse=rehearse,
        outdated=outdated,
        unconfined=unconfined,
    )
    return verify_request(_project(project, evidence), request, jobs, progress or no_progress)


def status(
    *recipes: Where,
    project: Where | None = None,
    select: Choices | None = None,
    pins: Mapping[str, str] | None = None,
    wheels: Where | None = None,
    evidence: Where | None = None,
) -> list[PlanStatus]:
    """What the evidence says of each plan. A damaged record raises, since it may be a failure's."""
    found = _project(project, evidence)
    catalog = load_catalog(found, _names(recipes), candidate_of(_pins(pins), _path(wheels)))
    known = Evidence.read(found.evidence)
    statuses = known.statuses(catalog.narrowed(_narrowing(select)))
    if known.damaged:
        raise BadInput(*known.damaged)
    return statuses


def render(project: Where | None = None, *, check: bool = False, evidence: Where | None = None) -> Rendered:
    """Write the guide's pages or, with `check`, only say which are out of date."""
    return publish(_project(project, evidence), check=check, evidence=_path(evidence))


def explain(log: str | bytes | PathLike[str], *, project: Where | None = None) -> list[Finding]:
    """The findings of a log, the root cause first. A `str` is the log's text; give a file as a `Path`."""
    rules = rules_for(_project(project).shared)
    if isinstance(log, PathLike):
        with Path(log).open("rb") as stream:
            return explain_log(stream, rules)
    return explain_log(io.BytesIO(log.encode(errors="replace") if isinstance(log, str) else log), rules)
