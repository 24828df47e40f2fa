"""`check`, `status` and `render` on the shipped recipes and records, and on ten copies of them."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import GUIDEGEN, measure, within

CHECKOUT = Path(__file__).parent.parent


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


def main(home: Path) -> bool:
    multiply(home / "one", 1)
    multiply(home / "ten", 10)
    met = []
    for command in ("--help", "check", "status", "render"):
        one, ten = (measure([*GUIDEGEN, command], home / size) for size in ("one", "ten"))
        print(f"{command}: {one.cpu:.2f} to {ten.cpu:.2f} s, {one.megabytes:.0f} to {ten.megabytes:.0f} MB")
        met.append(within(f"  {command}, growth in CPU time", ten.cpu / one.cpu, 10))
        met.append(within(f"  {command}, growth in memory", ten.megabytes / one.megabytes, 10))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary)))
