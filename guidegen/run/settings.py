"""How plans are to be run."""

import os
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from guidegen.evidence.record import StepResult
from guidegen.host.probe import without_own_environment
from guidegen.plan.model import Plan, Step
from guidegen.recipe.fields import DEFAULT_MAX_DOWNLOAD, parse_size

Progress = Callable[[Plan, Step, StepResult | None], None]
"""Called with no result as a step starts, and with its result as it ends."""

HandOver = Callable[[Step, StepResult, Path], AbstractContextManager[int | None]]
"""Frees the terminal for a shell, given the last step and the log. It may give a descriptor to write to."""


def no_progress(plan: Plan, step: Step, result: StepResult | None) -> None:
    """Nobody is watching."""


class Cancelled(Exception):
    """The run was interrupted. It says nothing about the plan, so it leaves no record."""


@dataclass(frozen=True)
class Settings:
    work: Path
    fresh: bool = False
    share: bool = True
    """Whether other runs may reuse what this one makes."""
    unconfined: bool = False
    """Whether the steps get the real HOME, and may write anywhere."""
    outside: Path | None = None
    """If `work` lies in the project: a work folder that does not, for the steps of guides."""
    max_download: int = parse_size(DEFAULT_MAX_DOWNLOAD)
    wheels: Path | None = None
    """A candidate's wheels, which pip is told to look in first."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Variables to add to the caller's."""
    progress: Progress = no_progress
    until: str = ""
    """The step to stop after."""
    keep_going: bool = False
    """Whether a guide goes on after a failed command."""
    hand_over: HandOver | None = None
    """If it is given, a shell is opened at a failure, or after `until`."""
    cancel: threading.Event = field(default_factory=threading.Event)
    unsettled: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By plan's name, the ids of the steps whose failure stands. Only running them again can clear it."""
    brought: Mapping[str, tuple[StepResult, Path]] = field(default_factory=dict)
    """By step's id, what came of it on another host, and the folder that its outputs are moved from."""

    def shell_environment(self) -> dict[str, str]:
        """The caller's environment, less guidegen's own virtual environment."""
        environment = without_own_environment(os.environ)
        environment |= self.environment
        if self.wheels:
            links = environment.get("PIP_FIND_LINKS", "")
            environment["PIP_FIND_LINKS"] = f"{self.wheels.resolve().as_uri()} {links}".strip()
        return environment
