"""The one Python interpreter of a plan. The plan's own python3 runs this text: `python3 -c TEXT FOLDER PID`.

Each block runs as the shell that asks would run it: with its variables, and into its output.
"""

import ast
import builtins
import contextlib
import functools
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
from typing import Any

FILES: "dict[str, list[str]]" = {}
"""The lines of each guide that have been run."""
UNSEEN: "list[str]" = []
"""What has gone wrong in this block that Python would pass over."""
PRINT_THREAD_ERROR = threading.excepthook
STARTERS = ("os.system", "subprocess.run", "subprocess.call")


def write_to(*paths: str) -> None:
    for descriptor, path in enumerate(paths, 1):
        opened = os.open(path, os.O_WRONLY | os.O_APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)


def follow(asker: str, before: "dict[str, str]", after: "dict[str, str]") -> None:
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


def stamp(path: str) -> "tuple[int, int] | None":
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def imported() -> "dict[str, tuple[str, tuple[int, int] | None]]":
    """The file of each module that is not of the standard library."""
    library = str(Path(os.__file__).parent)
    found = {}
    for name, module in list(sys.modules.items()):
        # A lazy module would be loaded by a look at its attribute.
        path = (
            object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(module, types.ModuleType)
            else None
        )
        if (
            isinstance(path, str)
            and name != "__main__"
            and ("-packages" in path or not path.startswith(library))
        ):
            found[name] = path, stamp(path)
    return found


def forget_changed(modules: "dict[str, tuple[str, tuple[int, int] | None]]") -> None:
    """A reader who has changed a file starts Python anew. The guide's other modules may have imported it."""
    changed = [name for name, (path, before) in modules.items() if stamp(path) != before]
    packages = {name.partition(".")[0] for name in changed}
    for name in changed:
        with contextlib.suppress(AttributeError, OSError, TypeError):  # it tells times only to the second
            Path(sys.modules[name].__cached__).unlink()
    for name, (path, _) in modules.items() if changed else ():
        if name.partition(".")[0] in packages or "-packages" not in path:
            sys.modules.pop(name, None)


def placed(code: str, name: str, line: int) -> str:
    """The code at its line of the file `name`, for tracebacks and `inspect`."""
    lines, own = FILES.setdefault(name, []), [f"{row}\n" for row in code.split("\n")[:-1]]
    lines += ["\n"] * (line - len(lines))
    lines[line - 1 : line - 1 + len(own)] = own
    linecache.cache[name] = (0, None, lines, name)
    return "\n" * (line - 1) + code + "\n"


def as_a_script(code: str, folder: Path) -> None:
    """A worker process reads the script again. Other code only asks where it lies."""
    names = vars(sys.modules["__main__"])
    if "__main__" in code and ("multiprocessing" in code or "ProcessPool" in code):
        (folder / "main.py").write_text(code, "utf-8")
        names["__file__"] = str(folder / "main.py")
    elif "__file__" in code:
        names["__file__"] = str(Path("main.py").absolute())


@functools.lru_cache
def event_loop() -> Any:
    """One for all prompts, as `python -m asyncio` has."""
    import asyncio

    return asyncio.new_event_loop()


class Unchecked(ast.NodeTransformer):
    """Hands to `note` the result of each program that is run with no look at its exit status."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr:
        call = node.value
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            name = f"{getattr(call.func.value, 'id', '')}.{call.func.attr}"
            if name in STARTERS and all(keyword.arg != "check" for keyword in call.keywords):
                noting = ast.copy_location(ast.Name("__guidegen_note__", ast.Load()), call)
                node.value = ast.copy_location(ast.Call(noting, [call], []), call)
        return node


def note(result: Any) -> Any:
    if getattr(result, "returncode", result):
        UNSEEN.append("A program has failed, and this block does not look at its exit status.")
    return result


def note_thread(error: Any) -> None:
    if error.exc_type is not SystemExit:
        UNSEEN.append("")
    PRINT_THREAD_ERROR(error)


def execute(code: str, name: str, mode: str) -> int:
    try:
        flags, source = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, code
        if mode == "exec" and any(starter in code for starter in STARTERS):  # a prompt shows the result
            source = Unchecked().visit(compile(code, name, mode, flags | ast.PyCF_ONLY_AST, True))
        compiled = compile(source, name, mode, flags, dont_inherit=True)
        awaited = eval(compiled, vars(sys.modules["__main__"]))
        if awaited:
            event_loop().run_until_complete(awaited)
    except SystemExit as error:
        if error.code is None or isinstance(error.code, int):
            return int(error.code or 0)  # unittest gives a bool
        print(error.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != name:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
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
    vars(builtins)["__guidegen_note__"], threading.excepthook = note, note_thread
    known, shells_folder, modules = dict(os.environ), None, imported()
    for number in range(1, sys.maxsize):
        asker, mode, *place = os.fsdecode((folder / "ask").read_bytes()).split("\n")[:-1]
        name, line = place or (f"<block {number}>", "1")
        (folder / "free").unlink(missing_ok=True)
        with (folder / "answer").open("w") as answer:
            pairs = (os.fsdecode(pair).partition("=") for pair in (folder / "env").read_bytes().split(b"\0"))
            before, known = known, {name: value for name, _, value in pairs if name}
            follow(asker, before, known)
            there = Path(f"/proc/{asker}/cwd")
            if shells_folder != (there.readlink(), there.stat().st_ino):  # or else `os.chdir` holds
                shells_folder = there.readlink(), there.stat().st_ino
                os.chdir(there)
            forget_changed(modules)
            code = (folder / "code").read_text("utf-8")
            as_a_script(code, folder)
            status = execute(placed(code, name, int(line)), name, mode)
            if UNSEEN and not status:
                print(UNSEEN[0], file=sys.stderr)
                status = 1
            UNSEEN.clear()
            modules = imported()
            write_to(os.devnull, os.devnull)
            (folder / "free").write_text(str(os.getpid()))
            print(status, file=answer)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), sys.argv[2])
