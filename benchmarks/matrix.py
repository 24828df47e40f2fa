"""SmolLM2 built for three targets from nothing: guidegen against the three scripts in turn, then again.

Both sides run the build steps alone, install to compile, since two of the targets can't be served without
their GPUs. guidegen runs unconfined, so that both find the same download caches.
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import measure, within
from guidegen.host.probe import probe
from guidegen.plan.catalog import load_catalog
from guidegen.plan.model import Part, Plan
from guidegen.plan.script import script
from guidegen.project import Project
from guidegen.run.settings import Settings
from guidegen.run.verify import verify_plans

SELECTION = {"release": ["3.8.0"], "model": ["smollm2-135m"], "target": ["cpu", "gfx942", "gfx1100"]}


def build_steps(plan: Plan) -> Plan:
    return replace(plan, parts=(Part(tuple(step for step in plan.steps if step.stage != "run")),))


def by_guidegen(plans: list[Plan], home: Path, shared: Path) -> float:
    started = time.monotonic()
    runs = verify_plans(
        plans,
        probe(home),
        Settings(home / "work", unconfined=True),
        home / "evidence",
        {"llama": shared},
        jobs=3,
    )
    if failures := [run.result.reason for run in runs if run.result.status != "passed"]:
        sys.exit("\n".join(failures))
    return time.monotonic() - started


def by_script(plan: Plan, home: Path) -> float:
    (path := home / "script.sh").write_text(script(plan))
    try:
        return measure(["bash", path], home / "by-hand").wall
    finally:
        shutil.rmtree(home / "by-hand")


def main(home: Path) -> bool:
    project = Project.find()
    plans = [build_steps(plan) for plan in load_catalog(project, ["llama"]).narrowed(SELECTION)]
    # guidegen goes first, so that a cold download cache counts against it.
    first, again = (by_guidegen(plans, home, project.shared) for _ in range(2))
    print(f"guidegen --jobs 3: {first:.0f} s from nothing, {again:.1f} s again")
    scripts = [by_script(plan, home) for plan in plans]
    print(f"scripts: {' + '.join(f'{seconds:.0f}' for seconds in scripts)} s")
    return all(
        [
            within("from nothing, times the scripts", first / sum(scripts), 0.5),
            within("again, times the first run", again / first, 0.1),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary)))
