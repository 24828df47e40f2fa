"""Hand out plans so that those which run side by side fit the host's memory together."""

import math
import threading
from collections.abc import Sequence
from itertools import takewhile

from guidegen.plan.model import Plan
from guidegen.recipe.checks import Needs


class PlanQueue:
    def __init__(self, plans: Sequence[Plan], memory: int, max_download: float = math.inf) -> None:
        def can_run(needs: Needs) -> bool:
            return needs.memory <= memory and needs.download <= max_download

        # The first step that can't run is skipped with all after it, and so they use none.
        reached = (takewhile(can_run, (step.needs for step in plan.steps if step.needs)) for plan in plans)
        self._memory = [max((needs.memory for needs in each), default=0) for each in reached]
        self._waiting = list(range(len(plans)))
        self._free = memory
        self._changed = threading.Condition()

    def take(self) -> int | None:
        """The index of the first plan that fits, waiting until one does; None when none is left."""
        with self._changed:
            while self._waiting:
                for index in self._waiting:
                    if self._memory[index] <= self._free:
                        self._waiting.remove(index)
                        self._free -= self._memory[index]
                        return index
                self._changed.wait()
            return None

    def release(self, index: int) -> None:
        with self._changed:
            self._free += self._memory[index]
            self._changed.notify_all()
