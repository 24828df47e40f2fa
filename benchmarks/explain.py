"""Time and memory of `guidegen explain`, as a whole process. Exits 1 on a missed bound.

Time is CPU time, user and system together, which a busy machine distorts far less than the clock.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

MB = 1_000_000
MOST_SECONDS_FOR_1_MB = 1.0
MOST_GROWTH = 1.5
"""A megabyte of the largest log may cost so many times one of a log a tenth its size."""
MOST_MEMORY = 200 * MB

CAUSE = "m.mlir:9:3: error: 'func.func' op uses -8 bytes of shared memory; exceeded the limit of 64 bytes\n"
TENSOR = "!torch.vtensor<[4,?,32,128],f16>"


def compiler_dump(n: int) -> str:
    if n % 400 == 0:
        return f"m.mlir:{n}:3: error: failed to run translation of source executable to target executable\n"
    return f"    %{n} = torch.aten.mul.Tensor %{n - 1}, %{n - 2} : {TENSOR}, {TENSOR} -> {TENSOR}\n"


def server_log(n: int) -> str:
    clock = f"2026-03-02T10:{n // 60 % 60:02}:{n % 60:02}.1234567Z"
    return f'{clock} \x1b[32mINFO\x1b[0m uvicorn.error: [::1]:{n} - "POST /generate HTTP/1.1" 200\r\n'


def only_errors(n: int) -> str:
    if n % 2:
        return (
            f"m.mlir:{n}:3: error: failed to legalize operation 'torch.aten.op{n}' that was marked illegal\n"
        )
    return (
        f"m.mlir:{n}:3: error: 'new.op{n}' op has a fault that no rule knows, in region {n} of its parent\n"
    )


def long_lines(n: int) -> str:
    return f'%{n} = "util.constant"() <{{value = dense<"0x{"3F80" * 250_000}">}}>\n'


SHAPES: dict[str, Callable[[int], str]] = {
    "compiler dump": compiler_dump,
    "server log from CI": server_log,
    "nothing but errors": only_errors,
    "lines of 1 MB": long_lines,
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int


def write_log(path: Path, line: Callable[[int], str], size: int) -> None:
    """The cause comes last, so that finding it shows that all was read."""
    with path.open("wb") as log:
        for number in count():
            if log.tell() >= size:
                break
            log.write(line(number).encode())
        log.write(CAUSE.encode())


def measure(path: Path) -> Cost:
    command = [sys.executable, "-m", "guidegen", "explain", "--json", str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        findings = json.load(process.stdout)["findings"]
        usage = os.wait4(process.pid, 0)[2]
    if "shared-memory-exceeded" not in (finding["kind"] for finding in findings):
        sys.exit(f"the cause at the end of the log was not found: {findings}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def main() -> int:
    missed = []
    print(f"{'log':20} {'1 MB':>8} {'10 MB':>8} {'100 MB':>8} {'growth':>7} {'memory':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        write_log(path, compiler_dump, 0)
        start = min(measure(path).seconds for _ in range(3))
        for name, line in SHAPES.items():
            costs = []
            # A million errors would take longer than all the rest together.
            for size in (1, 10, 100)[: 2 if line is only_errors else 3]:
                write_log(path, line, size * MB)
                costs.append(min((measure(path) for _ in range(3)), key=lambda cost: cost.seconds))
            growth = (costs[-1].seconds - start) / 10 / (costs[-2].seconds - start)
            times = " ".join(f"{cost.seconds:6.2f} s" for cost in costs)
            print(f"{name:20} {times:26} {growth:7.2f} {costs[-1].memory / MB:5.0f} MB", flush=True)
            bounds = {
                "time for 1 MB": costs[0].seconds < MOST_SECONDS_FOR_1_MB,
                "linear time": growth < MOST_GROWTH,
                "memory": costs[-1].memory < MOST_MEMORY,
            }
            missed += [f"{name}: {bound}" for bound, is_met in bounds.items() if not is_met]
    print(f"Each time includes {start:.2f} s to start and load the rules.")
    for miss in missed:
        print(f"missed: {miss}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
