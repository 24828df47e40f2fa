"""What confinement adds to a run of one step that does nothing."""

import os
import resource
import sys
import tempfile
from pathlib import Path

import guidegen
from benchmarks.measure import within

RECIPE = "format: 1\ntitle: Nothing\nsteps: [{id: nothing, run: 'true'}]\n"
ROUNDS = 15


def cpu_milliseconds() -> float:
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return 1000 * sum(usage.ru_utime + usage.ru_stime for usage in used)


def cost(home: Path, *, unconfined: bool) -> float:
    """In this process, so that the noise of Python's start does not drown it."""
    evidence, before = Path(tempfile.mkdtemp(dir=home)), cpu_milliseconds()
    [known] = guidegen.verify(project=home, work=home / "work", evidence=evidence, unconfined=unconfined)
    assert known.status == "passed"
    return cpu_milliseconds() - before


def main(home: Path) -> bool:
    (home / "recipes").mkdir()
    (home / "recipes/nothing.yaml").write_text(RECIPE)
    os.chdir(home)
    rounds = [(cost(home, unconfined=False), cost(home, unconfined=True)) for _ in range(ROUNDS)]
    confined, free = map(min, zip(*rounds, strict=True))
    print(f"{confined:.0f} CPU ms confined, and {free:.0f} unconfined")
    return within("confinement, CPU ms", confined - free, 50)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary)))
