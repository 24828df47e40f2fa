"""Have the installed shortfin load compiled programs. Exit 1 if it refuses one.

Loading verifies a program's bytecode against the runtime. It runs nothing, so it needs no GPU.
"""

import argparse
from pathlib import Path

import shortfin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, nargs="+", help=".vmfb files")
    binaries = parser.parse_args().binaries

    loaded = 0
    system = shortfin.host.CPUSystemBuilder().create_system()
    for binary in binaries:
        try:
            shortfin.ProgramModule.load(system, binary)
        except (ValueError, RuntimeError) as error:
            print(f"error: shortfin refuses {binary}: {error}")
        else:
            loaded += 1
            print(f"{binary}: {binary.stat().st_size} bytes")
    system.shutdown()
    if loaded < len(binaries):
        raise SystemExit(1)
    print(f"shortfin loads every binary: {loaded} of {len(binaries)}")


if __name__ == "__main__":
    main()
