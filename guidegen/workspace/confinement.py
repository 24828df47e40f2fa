"""Where a run may write. It guards against accidents, not against an attacker."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import TypeVar

from guidegen.errors import BadInput
from guidegen.plan.model import Plan
from guidegen.shell import landlock
from guidegen.workspace.home import make_home, real_home
from guidegen.workspace.keys import names_like
from guidegen.workspace.runs import RunFolder, lasting_cache

T = TypeVar("T")

_OPEN_TO_ALL = tuple(map(Path, ("/tmp", "/var/tmp", "/dev", "/proc")))
# These tell a tool where to keep its files, or its logins. Without them it looks in the scratch home.
_PLACES = names_like(
    "XDG_*_HOME XDG_RUNTIME_DIR *CACHE *CACHE_DIR *CACHE_PATH *CACHE_FOLDER *CACHE_ROOT *CACHEPREFIX",
    "HF_HOME HF_TOKEN_PATH TORCH_HOME KERAS_HOME TRITON_HOME OLLAMA_MODELS MPLCONFIGDIR IPYTHONDIR",
    "JUPYTER_*_DIR VIRTUAL_ENV WORKON_HOME PYTHONUSERBASE PIP_TARGET PIP_PREFIX PIP_ROOT PIP_LOG PIP_SRC",
    "PIPX_HOME PIPX_*_DIR UV_*_DIR UV_PROJECT UV_PROJECT_ENVIRONMENT POETRY_HOME POETRY_*_DIR CONDARC",
    "CONDA_PREFIX CONDA_*_DIRS CARGO_HOME CARGO_TARGET_DIR CARGO_INSTALL_ROOT GOPATH GOBIN GOENV GEM_HOME",
    "NPM_CONFIG_PREFIX NPM_CONFIG_USERCONFIG PNPM_HOME GRADLE_USER_HOME GIT_CONFIG_GLOBAL GIT_CONFIG NETRC",
    "GH_CONFIG_DIR GNUPGHOME DOCKER_CONFIG KUBECONFIG AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE",
    "CLOUDSDK_CONFIG ZDOTDIR HISTFILE GITHUB_ENV GITHUB_PATH GITHUB_OUTPUT GITHUB_STEP_SUMMARY",
)
_REFUSAL = re.compile(r"(?im)^.*(?:permission denied|\bEACCES\b).*$")
_BARE_NAME = re.compile(r"\[Errno 13\] Permission denied: '([^'/]+)'")
_QUOTED = re.compile(r"""(?<!\w)['"‘`]([^'"’`]+)['"’`]""")  # noqa: RUF001 - as coreutils quotes


@dataclass(frozen=True)
class Confinement:
    """With no arguments, that of `--unconfined`."""

    writable: tuple[Path, ...] = ()
    """Empty if the run may write anywhere."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """They lead to the scratch home."""
    withheld: frozenset[str] = frozenset()
    """The caller's variables that would lead out of it."""

    @classmethod
    def of(
        cls, plan: Plan, run: RunFolder, caller: Mapping[str, str], declared: Collection[str]
    ) -> "Confinement":
        """Make the run's home. The variables that the plan has `declared` reach it as they are."""
        granted = [path for written in plan.writes for path in _granted(written, caller)]
        cache = lasting_cache(run.work)
        # A reused environment stays in the folder of the run that made it, and a step may add to it.
        writable = (run.path.parent, run.plan, run.home, cache, *_OPEN_TO_ALL, *granted)
        writable = tuple(path.resolve() for path in writable)
        variables = {}
        if real_home(caller) not in granted:
            variables = make_home(run.home.resolve(), cache, caller, granted)
        if caller.get("TMPDIR") and not _lies_in(Path(caller["TMPDIR"]), writable):
            (run.path / "tmp").mkdir()
            variables["TMPDIR"] = str(run.path / "tmp")
        withheld = set()
        for name, value in caller.items():
            if is_a_place(name, value) and name not in declared and not _lies_in(Path(value), granted):
                withheld.add(name)
        return cls(() if plan.allow_sudo else writable, variables, frozenset(withheld))

    @classmethod
    def to(cls, *folders: Path) -> "Confinement":
        """For a single program, which gets no home."""
        landlock.require()
        return cls((*folders, *_OPEN_TO_ALL))

    def call(self, start: Callable[[], T]) -> T:
        """The processes that `start` starts are confined."""
        return landlock.call(self.writable, start) if self.writable else start()

    def refused_path(self, output: str, folder: Path) -> Path | None:
        """The path of the last write that `output` shows to be refused here, and that the user could make.

        It is relative if the tool named no folder, as `shutil.rmtree` does.
        """
        for line in reversed(_REFUSAL.findall(output) if self.writable else []):
            for word in _paths_in(line):
                path = Path(os.path.realpath(folder / word))
                if not _lies_in(path, self.writable) and os.access(_nearest_existing(path), os.W_OK):
                    return path
            if (bare := _BARE_NAME.search(line)) and not os.path.lexists(folder / bare[1]):
                return Path(bare[1])
        return None


def is_a_place(variable: str, value: str) -> bool:
    return value.startswith(("/", "~")) and bool(_PLACES.match(variable.upper()))


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.exists(place))  # noqa: PTH110 - never raises


def _lies_in(path: Path, places: Collection[Path]) -> bool:
    return any(path.resolve().is_relative_to(place.resolve()) for place in places)


def _granted(written: str, caller: Mapping[str, str]) -> Iterator[Path]:
    """The path that an entry of `writes` means. Landlock can only grant what exists, so it is made."""
    try:
        text = Template(written).substitute({name: value for name, value in caller.items() if value})
    except KeyError:
        return  # with its variable empty, `$DATA/` would be the whole disk
    except ValueError:
        text = written
    path = Path(re.sub(r"^~(?=/|$)", lambda _: str(real_home(caller)), text)).absolute()
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            if re.search(r"[^/]\.[a-z]+$", text):
                path.touch()
            else:
                path.mkdir(exist_ok=True)
    except OSError as error:
        raise BadInput(f"writes: {path} can't be made: {error.strerror}") from None
    yield path


def _paths_in(line: str) -> list[str]:
    """The likeliest first: tools name what they could not write last, and themselves first."""
    quoted = _QUOTED.findall(line)
    if quoted:
        return quoted[::-1]
    before = re.split(r"(?i):? *\(?permission denied", line)[0].rpartition(": ")[2]
    absolute = re.findall(r"(?<![\w.:/])/[^\s:,;)]+", re.sub(r"^\S+: (?=.*: )", "", line))
    is_one_name = before.startswith("/") or (before and " " not in before)
    return [before] if is_one_name else absolute[::-1]
