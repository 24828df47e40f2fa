"""Find where a row of versions turns from good to bad, and say what was found."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Literal

from guidegen.evidence.record import Stored
from guidegen.findings.model import Finding


class Trial(Stored):
    """One run of the plan with one version."""

    version: str
    status: Literal["passed", "partial", "failed", "skipped"]
    """`partial` held as far as this host can go. `skipped` says nothing of the version."""
    reason: str = ""
    step: str = ""
    """The one that failed."""
    held: int = 0
    """How many steps did."""
    findings: tuple[Finding, ...] = ()
    commit: str = ""
    log: str = ""

    @property
    def failure(self) -> str:
        kind = self.findings[0].kind if self.findings else "no finding"
        return f"{kind} in {self.step}"


class Bisection(Stored):
    package: str
    versions: tuple[str, ...]
    """All that pip offers, from the good end to the bad one."""
    tried: tuple[Trial, ...]
    last_good: str | None = None
    first_bad: str | None = None
    reason: str = ""
    """Why there is no answer."""
    untested: tuple[str, ...] = ()
    """Versions between the two that could not be tried, so that the first bad one may be among them."""
    findings: tuple[Finding, ...] = ()
    """Those of `first_bad`."""
    notes: tuple[str, ...] = ()
    changes: str = ""
    """The address of what changed between the two."""

    def trial(self, version: str | None) -> Trial:
        return next(trial for trial in self.tried if trial.version == version)


def search(package: str, versions: Sequence[str], attempt: Callable[[str, int], Trial]) -> Bisection:
    """`attempt` is given a version, and about how many more runs there will be."""
    tried: dict[int, Trial] = {}
    low, high = 0, len(versions) - 1

    def outcome(**keys: object) -> Bisection:
        known = {"package": package, "versions": versions, "tried": list(tried.values())}
        return Bisection.model_validate(known | keys)

    for end, name, wanted in ((low, "good", ("passed", "partial")), (high, "bad", ("failed",))):
        tried[end] = trial = attempt(versions[end], (high - 1).bit_length() + (end == low))
        if trial.status not in wanted:
            verb = {"failed": "fails", "skipped": "can't be tried"}.get(trial.status, "does not fail")
            reason = ": ".join(filter(None, [f"the {name} version, {trial.version}, {verb}", trial.reason]))
            return outcome(reason=reason, findings=trial.findings)
    while left := [index for index in range(low + 1, high) if index not in tried]:
        middle = min(left, key=lambda index: abs(2 * index - low - high))
        trial = attempt(versions[middle], len(left).bit_length() - 1)
        if trial.status == "partial" and trial.held < tried[0].held:  # it stopped short of what may fail
            trial = trial.model_copy(update={"status": "skipped"})
        tried[middle] = trial
        if trial.status == "failed":
            high = middle
        elif trial.status != "skipped":
            low = middle
    return outcome(
        last_good=versions[low],
        first_bad=versions[high],
        untested=versions[low + 1 : high],
        findings=tried[high].findings,
        notes=list(_changes_of_kind([tried[index] for index in sorted(tried)])),
    )


def _changes_of_kind(trials: Sequence[Trial]) -> Iterator[str]:
    failed = [trial for trial in trials if trial.status == "failed"]
    for before, after in pairwise(failed):
        if before.failure != after.failure:
            yield (
                f"The failure changes kind: {before.version} has {before.failure}, and {after.version} has "
                f"{after.failure}. That may be a second break."
            )
