"""What `verify` is asked to do, and the command line that asks for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.plan.model import Plan


def rehearsals(plans: Sequence[Plan]) -> list[Plan]:
    """What `--rehearse` runs of these plans."""
    if found := [plan.rehearsal for plan in plans if plan.rehearsal]:
        return found
    raise BadInput("--rehearse: no step of these plans has 'rehearse'")


@dataclass(frozen=True)
class Request:
    recipes: Sequence[str] = ()
    narrowing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    pins: Mapping[str, str] = field(default_factory=dict)
    wheels: Path | None = None
    work: Path | None = None
    evidence: Path | None = None
    fresh: bool = False
    max_download: str = ""
    """A size as people write it, if it is not the default."""
    strict: bool = False
    rehearse: bool = False
    outdated: bool = False

    def arguments(self, plan: Plan | None = None) -> list[str]:
        """What follows `guidegen verify`: for all that is asked, or for one plan of `recipes`."""
        narrowing = {option: [value] for option, value in plan.selection.items()} if plan else self.narrowing
        words = list(self.recipes or ([plan.recipe] if plan else []))
        pairs = [("--set", f"{option}={value}") for option, values in narrowing.items() for value in values]
        pins = {**(plan.candidate.pins if plan else {}), **self.pins}
        pairs += [("--pin", f"{name}=={version}") for name, version in pins.items()]
        values = {"wheels": self.wheels, "work": self.work, "evidence": self.evidence}
        pairs += [(f"--{name}", str(value)) for name, value in values.items() if value]
        pairs += [("--max-download", self.max_download)] if self.max_download else []
        flags = {
            "fresh": self.fresh,
            "strict": self.strict,
            "rehearse": self.rehearse,
            "outdated": self.outdated,
        }
        return [
            *words,
            *(word for pair in pairs for word in pair),
            *(f"--{f}" for f, on in flags.items() if on),
        ]
