"""Make output fit to commit or paste: no secret, user name, local path or package index address."""

import contextlib
import os
import pwd
import re
import socket
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from guidegen.recipe.fields import UNSHOWABLE
from guidegen.shell.secrets import hidden
from guidegen.shell.terminal import on_screen

_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]{1,15}://[^\s'\"<>`),]+")
_NAMED_HOST = re.compile(
    r"(?i)(\bhost=['\"]|resolve host:? |resolve '|connect(?:ion|ing)? to )([\w-]+(?:\.[\w-]+)+)"
)
_PATH = re.compile(r"(?:(?<![\w./~$}-])(?<!<path>)|(?<=-[IL]))/([\w.+@%~-]+)((?:/[\w.+@%~=$-]*)*)")
_BELOW_HIDDEN = re.compile(r"<path>(?:/[\w.+@%~=$-]+)+(/[\w.+@%~=$-]+)")
_GPU_SERIAL = re.compile(r"\b(GPU|MIG)-[0-9a-f]{8}[0-9a-f-]{8,}")
_LOOPBACK = ("127.0.0.1", "localhost", "::1", "0.0.0.0")
# Where a name that may be an ordinary word, such as `vm` or `root`, does mean the host or the user.
_SETTINGS = {
    "<host>": (
        r"(?:[\w>]@|//|\bLinux |\d\d:\d\d:\d\d )\K{name}(?![\w-]|\.\w)",
        r"(?i:host(?:name)?|\bnode(?:name|list)?|\bmachine|\b(?:running|started) on|\bconnect\w* to)"
        r"[=:'\" ]{{1,4}}\K{name}{end}",
        r"(?<![\w/.-]){name}(?=:\d)",
    ),
    "<user>": (
        r"(?<![\w/.-]){name}(?=@[\w<])",
        r"(?i:user(?:name)?|\blog(?:in|name)|\bowner|\bowned by|\b(?:in|running) as)"
        r"[=:'\" ]{{1,4}}\K{name}{end}",
        r"(?:\d\(|~|\bhome/|-of-)\K{name}(?![\w-])",
        r"[-r][-w][-xtT][.+]? +\d+ \K{name}(?: +{name})?(?= )",  # ls -l
    ),
}


@cache
def _is_local_folder(name: str) -> bool:
    return name not in ("dev", "proc", "sys") and os.path.isdir(f"/{name}")  # noqa: PTH112 - never raises


def _host(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


def _own_names() -> dict[str, str]:
    users = {os.environ.get("USER"), os.environ.get("LOGNAME")}
    with contextlib.suppress(KeyError):  # a container's user may have no name
        users.add(pwd.getpwuid(os.getuid()).pw_name)
    machine = socket.gethostname()
    machines = {machine, machine.partition(".")[0]} - set(_LOOPBACK)
    return {name: "<host>" for name in machines if name} | {name: "<user>" for name in users if name}


def _name_pattern(name: str, role: str, public: str) -> str:
    word = re.escape(name)
    if "." in name or (len(name) > 5 and not name.isalpha() and name not in public):  # no ordinary word
        return rf"(?<![\w<]){word}(?![\w>])"
    settings = ("^{name}$", *_SETTINGS[role])
    return "|".join(setting.format(name=word, end=r"(?![\w/-]|\.\w)") for setting in settings)


def _own_folders() -> list[str]:
    folders = [os.path.expanduser("~")]  # noqa: PTH111 - never raises
    with contextlib.suppress(OSError):  # it may have been deleted
        folders.append(str(Path.cwd()))
    return [folder for folder in folders if folder.startswith("/")]


class Scrubber:
    def __init__(
        self,
        *,
        secrets: Iterable[bytes] = (),
        folders: Iterable[Path] = (),
        public: str = "",
        indexes: Iterable[str] = (),
    ) -> None:
        """`folders` are hidden even if their names have spaces. The hosts that `public` names are kept;
        `indexes` are addresses whose hosts are hidden wherever they show."""
        self._secrets = set(secrets)
        named = sorted({*map(str, folders), *_own_folders()} - {"/"}, key=len, reverse=True)
        either = "|".join(map(re.escape, named)) or "(?!)"
        self._folders = re.compile(rf"(?:(?<![\w.])|(?<=-[IL]))(?:{either})(?![\w-])")
        self._indexes = {_host(address) for address in indexes} - {""}
        self._public = {*_LOOPBACK, *map(_host, _ADDRESS.findall(public))} - self._indexes - {""}
        names = _own_names() | dict.fromkeys(self._indexes - set(_LOOPBACK), "<host>")
        self._names = [
            (name, names[name], _name_pattern(name, names[name], public))
            for name in sorted(names, key=len, reverse=True)
        ]

    def __call__(self, text: str) -> str:
        text = hidden(UNSHOWABLE.sub("", on_screen(text)), self._secrets)
        if "/" in text:
            text = _ADDRESS.sub(self._address, text)
            text = _PATH.sub(self._path, self._folders.sub("<path>", text))
            text = _BELOW_HIDDEN.sub(r"<path>\1", text)
        text = _GPU_SERIAL.sub(r"\1-<id>", text)
        text = _NAMED_HOST.sub(lambda m: m[0] if m[2] in self._public else f"{m[1]}<host>", text)
        for name, role, pattern in self._names:
            if name in text:
                import regex  # for `\K`; it is slow to import, and most output names nobody

                text = regex.sub(pattern, role, text, flags=regex.MULTILINE)
        return text

    def _address(self, match: re.Match[str]) -> str:
        address = match[0]
        if address.startswith(("http", "git", "ssh", "ftp", "file", "s3", "gs", "socks")):
            is_index = "/simple" in address or address.endswith((".whl", ".metadata"))
            return (
                address
                if _host(address) in self._public and "@" not in address and not is_index
                else "<address>"
            )
        return address  # such as a device: hip://0

    @staticmethod
    def _path(match: re.Match[str]) -> str:
        if not _is_local_folder(match[1]):
            return match[0]  # such as a request's path
        return f"<path>/{match[2].rstrip('/').rpartition('/')[2]}".rstrip("/")
