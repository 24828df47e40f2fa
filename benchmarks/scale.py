"""`check`, `status` and `render` on the shipped recipes and records, and on ten copies of them.

Then `status` on a year of nightly records.
"""

import itertools
import json
import shutil
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.measure import GUIDEGEN, measure, within

CHECKOUT = Path(__file__).parent.parent
YEAR = 25_000


def multiply(project: Path, copies: int) -> None:
    shutil.copytree(CHECKOUT / "recipes", project / "recipes")
    shutil.copytree(CHECKOUT / "evidence", project / "evidence")
    for copy in range(1, copies):
        for recipe in CHECKOUT.glob("recipes/*/recipe.yaml"):
            shutil.copytree(recipe.parent, project / "recipes" / f"{recipe.parent.name}-{copy}")
        for path in CHECKOUT.glob("evidence/**/*.json"):
            record = json.loads(path.read_bytes())
            record |= {"recipe": f"{record['recipe']}-{copy}", "id": f"{record['id']}-{copy}"}
            (project / path.relative_to(CHECKOUT)).with_stem(record["id"]).write_text(json.dumps(record))


def age(project: Path, count: int) -> None:
    """Add earlier nights' copies of the runs and rehearsals, each as large as the real one."""
    runs = [(path, json.loads(path.read_bytes())) for path in sorted(project.glob("evidence/**/*.json"))]
    nights = ((night, *run) for night in itertools.count(1) for run in runs if run[1]["kind"] != "audit")
    for night, path, record in itertools.islice(nights, count):
        finished = datetime.fromisoformat(record["finished"]) - timedelta(days=night)
        earlier = record | {"id": f"{record['id']}-{night}", "finished": finished.isoformat()}
        path.with_stem(earlier["id"]).write_text(json.dumps(earlier, indent=1))


def main(home: Path) -> bool:
    multiply(home / "one", 1)
    multiply(home / "ten", 10)
    met = []
    for command in ("--help", "check", "status", "render"):
        one, ten = (measure([*GUIDEGEN, command], home / size) for size in ("one", "ten"))
        print(f"{command}: {one.cpu:.2f} to {ten.cpu:.2f} s, {one.megabytes:.0f} to {ten.megabytes:.0f} MB")
        met.append(within(f"  {command}, growth in CPU time", ten.cpu / one.cpu, 10))
        met.append(within(f"  {command}, growth in memory", ten.megabytes / one.megabytes, 10))
    age(home / "one", YEAR)
    year = measure([*GUIDEGEN, "status"], home / "one")
    met.append(within(f"status on {YEAR:,} more records, CPU seconds", year.cpu, 3))
    met.append(within("  and its memory, MB", year.megabytes, 200))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary)))
