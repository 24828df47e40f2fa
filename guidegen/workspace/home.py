"""A run's scratch HOME: the caller's settings for git and the package sources, and none of their logins."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from guidegen.shell.secrets import hidden, is_credential
from guidegen.workspace.pip import pip_settings

# Each file's place in a home, and the variable that may name another.
_SETTINGS = {
    ".pip/pip.conf": "",
    ".config/pip/pip.conf": "",
    ".config/uv/uv.toml": "",
    ".config/go/env": "GOENV",
    ".cargo/config.toml": "",
    ".condarc": "CONDARC",
    ".gemrc": "",
    ".npmrc": "NPM_CONFIG_USERCONFIG",
    ".yarnrc": "",
    ".yarnrc.yml": "",
}
# Programs on PATH that are only a front for what these folders hold.
_TOOLCHAINS = {"RUSTUP_HOME": ".rustup", "ASDF_DATA_DIR": ".asdf"}
# After any `pip install`, pyenv rewrites its own shims, and fails the command if it can't.
_PYENV_HOOK = "pyenv-rehash() { :; }; export -f pyenv-rehash\n"

# After `ssh://` it is only a user's name. A proxy's address may come with no scheme.
_LOGIN_IN_ADDRESS = re.compile(r"""(?<=://)(?<!ssh://)[^/\s"']*@|(?<![^\s="'])[\w.%\\-]+:[^/\s"']+@(?=\w)""")
_KEY = re.compile(r"""\s*["']?(?://\S*:)?([\w.-]+)["']?\s*[=: ]""")
_SAYS_WHERE_TO_WRITE = re.compile(
    r"(?i)(global[-_]?)?(cache|store|target)([-_]?(dir|folder))?|prefix|root|user|log|go(path|bin|(mod)?cache)"
)
# Logins, ways to get one, and signing, whose keys stay behind. git has already read what is included.
_NOT_FOR_GIT = re.compile(
    r"(credential|include|includeif)\..*|.*\.(extraheader|cookiefile|askpass|gpgsign|smtppass|hookspath)"
)


def make_home(
    home: Path, cache: Path, caller: Mapping[str, str], shared: Sequence[Path] = ()
) -> dict[str, str]:
    """The variables that lead to it. Those of `shared` that lie in the real home are linked into it."""
    real = real_home(caller)
    home.mkdir(exist_ok=True)
    for path in sorted(shared):
        if path.is_relative_to(real):
            _link(home, path.relative_to(real), path)
    cache.mkdir(exist_ok=True)
    _link(home, Path(".cache"), cache)
    _write(home, ".bashrc", "")  # installers append to it, and guides then source it
    _write(home, ".gitconfig", "".join(_git_settings(caller, real)))
    for name, variable in _SETTINGS.items():
        named = caller.get(variable) or caller.get(variable.lower())
        _copy(Path(named) if named else _real_place(name, caller), home, name, real)

    variables = {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache")}
    if _copy(Path(caller.get("PIP_CONFIG_FILE", "")), home, ".config/pip/named.conf", real):
        variables["PIP_CONFIG_FILE"] = str(home / ".config/pip/named.conf")
    for name, value in pip_settings(caller).items():
        if _holds_a_login(value):  # a private index still answers, and its password is in no file
            variables["PIP_" + name.upper().replace("-", "_")] = value
    for variable, name in _TOOLCHAINS.items():
        if variable not in caller and os.path.isdir(real / name):  # noqa: PTH112 - never raises
            variables[variable] = str(real / name)
    if "pyenv" in caller.get("PATH", ""):
        _write(home, ".config/pyenv.d/exec/no-rehash.bash", _PYENV_HOOK)
        variables["PYENV_HOOK_PATH"] = f"{home}/.config/pyenv.d:{caller.get('PYENV_HOOK_PATH', '')}"
    return variables


def real_home(caller: Mapping[str, str]) -> Path:
    return Path(caller.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111 - never raises


def _real_place(name: str, caller: Mapping[str, str]) -> Path:
    top, _, rest = name.partition("/")
    moved = caller.get({".config": "XDG_CONFIG_HOME", ".cargo": "CARGO_HOME"}.get(top, ""))
    return Path(moved, rest) if moved else real_home(caller) / name


def _is_free(home: Path, name: Path | str) -> bool:
    """Nothing is there yet, and the way there leads through no link into the real home."""
    return not os.path.lexists(home / name) and (home / name).resolve().is_relative_to(home.resolve())


def _link(home: Path, name: Path, target: Path) -> None:
    if _is_free(home, name):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).symlink_to(target)


def _write(home: Path, name: str, text: str) -> None:
    if _is_free(home, name):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(os.fsencode(text))


def _copy(source: Path, home: Path, name: str, real: Path) -> bool:
    """False if there is no such file to read."""
    if not (os.access(source, os.R_OK) and source.is_file()):
        return False
    lines = os.fsdecode(source.read_bytes()).splitlines(keepends=True)
    _write(home, name, "".join(filter(_is_a_plain_setting, (_portable(line, real) for line in lines))))
    return True


def _holds_a_login(text: str) -> bool:
    return bool(_LOGIN_IN_ADDRESS.search(text)) or hidden(text) != text


def _is_a_plain_setting(line: str) -> bool:
    if line.lstrip().startswith(("#", ";")) or _holds_a_login(line):  # old logins are kept in comments
        return False
    key = _KEY.match(line)
    if not key or "${" in line:  # it names a variable, and holds nothing itself
        return True
    return not (is_credential(key[1]) or _SAYS_WHERE_TO_WRITE.fullmatch(key[1]))


def _portable(text: str, real: Path) -> str:
    """Without the logins in its addresses, and with `~` still meaning the real home."""
    return re.sub(r"""(?<![^\s="'])~(?=/)""", lambda _: str(real), _LOGIN_IN_ADDRESS.sub("", text))


def _git_settings(caller: Mapping[str, str], real: Path) -> Iterator[str]:
    """The lines of one file that says what all the user's own do."""
    command = ["git", "config", "--list", "--show-scope", "-z"]
    try:
        listed = subprocess.run(command, cwd="/", env=caller, capture_output=True, check=False).stdout
    except FileNotFoundError:
        return
    fields = os.fsdecode(listed).split("\0")
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = _portable(entry, real).partition("\n")
        section, _, name = key.rpartition(".")
        is_a_login = _NOT_FOR_GIT.fullmatch(key) or is_credential(name) or _holds_a_login(f"{key} {value}")
        if scope == "global" and not is_a_login:
            section, _, subsection = section.partition(".")
            yield f"[{section} {_quoted(subsection)}]\n" if subsection else f"[{section}]\n"
            yield f"\t{name} = {_quoted(value)}\n" if has_value else f"\t{name}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
