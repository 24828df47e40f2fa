"""Write a model guide from YAML recipes, and run the very commands that it shows.

`__all__` is the Python API. It loads on first use, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from guidegen.api import (
        BadInput,
        Finding,
        Plan,
        PlanStatus,
        Rendered,
        Result,
        Step,
        StepResult,
        explain,
        load,
        render,
        status,
        verify,
    )

__version__ = "0.2.0"
__all__ = [
    "BadInput",
    "Finding",
    "Plan",
    "PlanStatus",
    "Rendered",
    "Result",
    "Step",
    "StepResult",
    "explain",
    "load",
    "render",
    "status",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'guidegen' has no attribute '{name}'")
    from guidegen import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
