"""The project's tasks. `./bootstrap -s NAME` runs one with nothing installed but Python."""

import argparse
import itertools
import os
import shutil
from pathlib import Path

import nox
import nox.command

nox.options.sessions = ["lint", "tests"]
nox.options.reuse_venv = "yes"

FIRST_PLAN = ["llama", "--set=release=3.9.0", "--set=model=smollm2-135m", "--set=target=cpu"]
SMALL_REHEARSAL = ["llama", "--set=release=3.9.0", "--set=model=own-safetensors", "--set=target=gfx942"]
OWN_EVIDENCE = Path(".guidegen/evidence")
"""A copy of the committed evidence with this host's runs added, so that git sees no change."""


def install(session: nox.Session, extras: str = "") -> None:
    session.install("--editable", f".[{extras}]" if extras else ".")


def build(session: nox.Session, *arguments: str) -> None:
    session.run("guidegen", "render", *arguments)
    session.run("mkdocs", "build", "--strict")


@nox.session
def site(session: nox.Session) -> None:
    """Build the guide into site/ from the committed evidence. No recipe is run."""
    install(session)
    build(session)


@nox.session
def guide(session: nox.Session) -> None:
    """Serve a real Llama on the CPU, and build the guide into site/ with that run among the evidence."""
    install(session)
    shutil.rmtree(OWN_EVIDENCE, ignore_errors=True)
    shutil.copytree("evidence", OWN_EVIDENCE)
    session.run("guidegen", "verify", "--strict", *FIRST_PLAN, f"--evidence={OWN_EVIDENCE}", *session.posargs)
    build(session, f"--evidence={OWN_EVIDENCE}")


@nox.session
def rehearsal(session: nox.Session) -> None:
    """Build two blank layers of Llama 3.1 8B for gfx942, and serve them on the mock GPU."""
    install(session)
    arguments = [*SMALL_REHEARSAL, f"--evidence={OWN_EVIDENCE}", "--rehearse", "--strict"]
    session.run("guidegen", "verify", *arguments)


@nox.session
def recipes(session: nox.Session) -> None:
    """Verify what this host can, rehearse and audit the rest, and sum it up. Takes verify's arguments."""
    install(session)
    session.run("guidegen", "check", "--strict")
    failed = []
    for name, arguments in {
        "runs": ["verify", *session.posargs],
        "rehearsals": ["verify", "--rehearse", *session.posargs],
        "audits": ["audit", "--quiet", *shared_arguments(session.posargs, runs=True)],
        "statuses": ["status", *shared_arguments(session.posargs)],
    }.items():
        try:
            session.run("guidegen", *arguments)
        except nox.command.CommandFailed:  # one failed plan must not cost the others their evidence
            failed.append(name)
    if failed:
        session.error(f"there are failures among the {', '.join(failed)}")


@nox.session
def gpu(session: nox.Session) -> None:
    """Check this host, run the most telling plans on its GPUs, and write one file to send back."""
    session.log("Installing guidegen's own packages, and then checking this host")
    # The checks come sooner without the site's builder, which is most of the install.
    listed = nox.project.load_toml("pyproject.toml")["project"]["dependencies"]
    session.install("--no-compile", *(name for name in listed if not name.startswith("mkdocs")), log=False)
    python = session.run("python", "-c", "import sys; print(sys.executable)", silent=True, log=False)
    if isinstance(python, str):  # not with --install-only
        # It takes nox's place, so that the signals, the last word and the exit status are its own.
        command = [python.strip(), "-m", "guidegen", "gpu", "--called=./bootstrap -s gpu --"]
        os.execv(command[0], [*command, *session.posargs])


def shared_arguments(arguments: list[str], *, runs: bool = False) -> list[str]:
    """Those of verify's arguments that status shares or, since it `runs` the install, audit."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("set", "pin", "wheels", "evidence", *(["work", "max-download"] if runs else [])):
        parser.add_argument(f"--{name}", dest=name, action="append", default=[])
    shared = vars(parser.parse_known_args(arguments)[0])
    names = itertools.takewhile(lambda argument: not argument.startswith("-"), arguments)
    flags = [flag for flag in arguments if runs and flag == "--unconfined"]
    return [*names, *flags, *(f"--{name}={value}" for name, values in shared.items() for value in values)]


@nox.session
def checklist(session: nox.Session) -> None:
    """Say whether a release can ship with its guide. Takes checklist's arguments."""
    install(session)
    session.run("guidegen", "checklist", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """Verify the README, build the guide with Zensical, and fail if that changes the manual's reference."""
    install(session, "docs")
    session.run("guidegen", "verify", "--strict", "README.md", f"--evidence={OWN_EVIDENCE}")
    before = {path: path.read_bytes() for path in Path("docs/manual").iterdir()}
    session.run("guidegen", "render")
    if changed := [str(path) for path, text in before.items() if path.read_bytes() != text]:
        session.error(f"these were out of date; commit them as they are now: {', '.join(changed)}")
    session.run("zensical", "build", "--strict")


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all code and mypy on the source, hold the layers, and check the recipes."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy", "guidegen", "benchmarks", "noxfile.py")
    session.run("mypy", *map(str, sorted(Path("recipes").rglob("*.py"))))
    session.run("lint-imports")
    session.run("guidegen", "check", "--strict")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests that don't install the stack. Takes pytest's arguments."""
    install(session, "test")
    # Many of them wait on servers and signals, so there is work for more processes than cores.
    session.run("pytest", *(session.posargs or ["--dist=loadfile", f"-n{min(8, 2 * (os.cpu_count() or 1))}"]))


@nox.session
def stack(session: nox.Session) -> None:
    """Put known defects back into the real recipes, and see each caught with the real stack."""
    install(session, "test")
    session.run("pytest", "-m", "stack", *session.posargs)


@nox.session
def slurm(session: nox.Session) -> None:
    """Test the Slurm mode against a real two-node cluster with pretend GPUs."""
    install(session, "test")
    session.run("pytest", "-m", "slurm", *session.posargs)


@nox.session
def faults(session: nox.Session) -> None:
    """Signal guidegen at 1,200 random moments and play 300 random histories. An argument replaces 1,200."""
    install(session, "test")
    kills = session.posargs[0] if session.posargs else "1200"
    counts = {"GUIDEGEN_KILLS": kills, "GUIDEGEN_HISTORIES": str(max(1, int(kills) // 6))}
    session.run("pytest", "-n", "4", "tests/run/test_faults.py", "tests/run/test_histories.py", env=counts)


@nox.session
def bench(session: nox.Session) -> None:
    """Run the benchmarks named, or all of them. `matrix` installs the stack four times."""
    session.install("--force-reinstall", "--no-deps", ".")  # as users have it, compiled to bytecode
    session.install(".", "byexample")
    names = ["steps", "confinement", "scale", "flood", "explain", "markdown", "matrix"]
    for name in session.posargs or names:
        session.run("python", "-m", f"benchmarks.{name}")
