"""The one Python interpreter of a plan. The plan's own python3 runs this text: `python3 -c TEXT FOLDER PID`.

Each block runs as the shell that asks would run it: in its folder, with its variables, into its output.
"""

import importlib
import linecache
import os
import site
import sys
import threading
import time
import traceback
import types
from pathlib import Path


def write_to(*paths: str) -> None:
    for descriptor, path in enumerate(paths, 1):
        opened = os.open(path, os.O_WRONLY | os.O_APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)


def follow(asker: str, before: "dict[str, str]", after: "dict[str, str]") -> None:
    os.chdir(f"/proc/{asker}/cwd")
    write_to(f"/proc/{asker}/fd/1", f"/proc/{asker}/fd/2")
    for name in before.keys() - after.keys():
        os.environ.pop(name, None)
    os.environ.update({name: value for name, value in after.items() if before.get(name) != value})
    if before.get("PYTHONPATH") != after.get("PYTHONPATH"):
        sys.path[1:1] = filter(None, after.get("PYTHONPATH", "").split(":"))
    # The shell may have installed or written modules since the last block.
    for folder in site.getsitepackages():
        site.addsitedir(folder)
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()


def execute(code: str, name: str, mode: str) -> int:
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    try:
        exec(compile(code + "\n", name, mode, dont_inherit=True), vars(sys.modules["__main__"]))
    except SystemExit as error:
        if error.code is None or isinstance(error.code, int):
            return error.code or 0
        print(error.code, file=sys.stderr)
        return 1
    except BaseException as error:
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        return 1
    return 0


def end_with(shell: str) -> None:
    while Path("/proc", shell).exists():
        time.sleep(0.5)
    os._exit(0)


def serve(folder: Path, shell: str) -> None:
    threading.Thread(target=end_with, args=(shell,), daemon=True).start()
    sys.modules["guidegen_interpreter"] = sys.modules["__main__"]
    sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv = [""]
    known = dict(os.environ)
    for number in range(1, sys.maxsize):
        asker, mode = (folder / "ask").read_text().split()
        (folder / "free").unlink(missing_ok=True)
        with (folder / "answer").open("w") as answer:
            pairs = (os.fsdecode(pair).partition("=") for pair in (folder / "env").read_bytes().split(b"\0"))
            before, known = known, {name: value for name, _, value in pairs if name}
            follow(asker, before, known)
            status = execute((folder / "code").read_text("utf-8"), f"<block {number}>", mode)
            write_to(os.devnull, os.devnull)
            (folder / "free").write_text(str(os.getpid()))
            print(status, file=answer)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), sys.argv[2])
