"""A Markdown guide of 200 small blocks: guidegen's CPU time against byexample's, on the same file."""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import GUIDEGEN, measure, within

BLOCKS = 200
ROUNDS = 7


def main(home: Path) -> bool:
    if not (byexample := shutil.which("byexample")):
        sys.exit("byexample is not on PATH: pip install byexample")
    guide = home / "guide.md"
    block = "Step {0} says:\n\n```shell\n$ echo step{0} | tee o{0}.txt\nstep{0}\n```\n\n"
    guide.write_text("# Steps\n\n" + "".join(map(block.format, range(BLOCKS))))
    theirs, ours = [], []
    for turn in range(ROUNDS):
        theirs.append(measure([byexample, "-l", "shell", "--timeout", "60", guide], home / f"peer{turn}").cpu)
        folder = home / f"guidegen{turn}"
        cost = measure([*GUIDEGEN, "verify", "--strict", "--work", folder / "work", guide], folder)
        ours.append(cost.cpu)
        ran = len(list((home / f"peer{turn}").glob("o*.txt")))
        if ran != BLOCKS or f"Blocks: {BLOCKS} ran" not in cost.output.read_text():
            sys.exit(f"one of the two did not run all {BLOCKS} blocks")
    peer, own = statistics.median(theirs), statistics.median(ours)
    print(f"Median CPU seconds: byexample {peer:.2f}, guidegen {own:.2f}")
    return within(f"{BLOCKS} blocks of Markdown, times byexample", own / peer, 1.0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary)))
