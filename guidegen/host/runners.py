"""Share plans out among a CI system's kinds of runner."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from guidegen.host.model import describe_gpus, runs_on
from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import format_size, parse_size


class Unplaced(Exception):
    """No runner can take the plan to its end. The message follows the word "needs"."""


class _Step(Protocol):
    @property
    def needs(self) -> Needs | None: ...


class _Plan(Protocol):
    """All that a runner is chosen by."""

    @property
    def needs(self) -> Needs: ...

    @property
    def steps(self) -> Sequence[_Step]: ...


@dataclass(frozen=True)
class Runner:
    label: str
    architecture: str = ""
    gpus: int = 0
    gpu_memory: int = 0
    """Nothing if it was not given."""

    @classmethod
    def parse(cls, text: str) -> "Runner":
        if not (match := re.fullmatch(r"([\w.-]+)(?:=(\w+)(?::([1-9]\d{0,3})(?::(.+))?)?)?", text)):
            raise ValueError(
                f"write '{text}' as LABEL[=ARCHITECTURE[:COUNT[:MEMORY]]], like mi300x=gfx942:8:192GB"
            )
        label, architecture, count, memory = match.groups()
        return (
            cls(label, architecture, int(count or 1), parse_size(memory or "0"))
            if architecture
            else cls(label)
        )

    def meets(self, needs: Needs) -> bool:
        return (
            self.gpus >= needs.gpu_count
            and (not needs.gpu or runs_on(needs.gpu, self.architecture))
            and (not self.gpu_memory or self.gpu_memory >= needs.gpu_memory)
        )


def label_for(plan: _Plan, runners: Sequence[Runner], max_download: int, variables: Collection[str]) -> str:
    """The runner with the fewest GPUs that will do. With no runners given, a label that names the need."""
    if any(step.needs and step.needs.download > max_download for step in plan.steps):
        raise Unplaced(f"a download over --max-download, which is {format_size(max_download)}")
    needs = plan.needs
    if unset := [name for name in needs.env if name not in variables]:
        raise Unplaced(f"{' and '.join(unset)}, which no --env names")
    if not runners:
        return f"{needs.gpu or 'gpu'}-x{needs.gpu_count}" if needs.gpu_count else "cpu"
    if not (able := [runner for runner in runners if runner.meets(needs)]):
        raise Unplaced(
            f"{describe_gpus(needs.gpu_count, needs.gpu, needs.gpu_memory)}, which no --runner has"
        )
    return min(able, key=lambda runner: runner.gpus).label
