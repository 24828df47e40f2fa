"""A `--pin` that is legal, and probably not what was meant."""

from collections.abc import Sequence

from guidegen.errors import near_miss
from guidegen.plan.model import Plan
from guidegen.plan.pins import package_name


def doubtful_pins(plans: Sequence[Plan]) -> list[str]:
    """A misspelt name adds a package, and leaves the one that was meant as it was."""
    pinned = sorted({package_name(n) for plan in plans for value in plan.values.values() for n in value.pins})
    return [
        f"--pin {name} replaces no pinned package, and adds one{hint}"
        for name in dict.fromkeys(name for plan in plans for name in plan.candidate.pins)
        if name not in pinned and (hint := near_miss(name, pinned))
    ]
