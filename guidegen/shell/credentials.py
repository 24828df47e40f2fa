"""What counts as a secret: a value that is declared or named as one, or text that has the shape of one."""

import os
import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

Variables = Iterable[tuple[str, str]]

_CREDENTIAL = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|secret|private|account|master)_?key"
    r"|(?:^|_)(?:pass|auth)|_(?:pwd|pat)|auth_?ident|authorization|secret_key_base)(?:_?\d+)?$"
)
_HINTS_AT_ONE = re.compile(r"(?i)(?:^|_)(?:key|token|secret|password|auth|cookie|webhook|dsn)(?:_|$)")
_NAMES_A_HASH = re.compile(r"(?i)(?:sha\d*|hash|digest|commit|rev|revision|ref|(?:cache|public|gpg)_key)$")
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d|[a-z]*[A-Z])(?=\d*[A-Za-z])[A-Za-z0-9]{12}")
_SHORTEST = 6
# Switches, a model's special tokens, and what stands in for a value.
_NO_VALUE = re.compile(r"(?i)(?:en|dis)abled|default|optional|required|[<\[].*[>\]]|\$[{(].*|\$[A-Z_]+|\*+")
_COMPUTED = re.compile(r"""(?<![\w-])([A-Za-z_]\w*)=["']?(?:\$\(|`)""")
_SETTING = re.compile(
    r"""(?m)^[ \t]*(?:export +)?([A-Z_][A-Z0-9_]*)=(?:"([^"\n]*)"|'([^'\n]*)'|([^\s#;(]+)(?![^\s;]))"""
)
_SETTINGS_BYTES = 100_000

# Each issuer's prefix, and what follows it.
_TOKENS = {
    b"hf_": rb"[A-Za-z0-9]{30,}",
    b"gh": rb"[pousr]_[A-Za-z0-9]{30,}",
    b"github_pat_": rb"\w{40,}",
    b"glpat-": rb"[\w-]{20,}",
    b"sk-": rb"(?:ant|proj|svcacct|admin|or)-[\w-]{30,}|[A-Za-z0-9]{32,}",
    b"sk_": rb"(?:live|test)_[A-Za-z0-9]{20,}",
    b"gsk_": rb"[A-Za-z0-9]{40,}",
    b"r8_": rb"[A-Za-z0-9]{30,}",
    b"nvapi-": rb"[\w-]{40,}",
    b"npm_": rb"[A-Za-z0-9]{36,}",
    b"pypi-AgE": rb"[\w-]{40,}",
    b"dckr_pat_": rb"[\w-]{20,}",
    b"xox": rb"[abeprs]-\d[\w-]{20,}",
    b"AKIA": rb"[A-Z0-9]{16}\b",
    b"ASIA": rb"[A-Z0-9]{16}\b",
    b"AIza": rb"[\w-]{35}",
    b"ya29.": rb"[\w-]{30,}",
    b"eyJ": rb"(?<![_-]eyJ)[\w-]{10,}+\.eyJ[\w-]{8,}+\.[\w-]*",
}
# In lower case, the words after which a random text is a secret.
_RANDOM_TEXT = rb"((?=[a-z_+/-]{0,40}\d)[\w+/-]{16,}+[\w.+/=-]*)"
_GIVEN = rb"""\\?["']? ?[:=] ?\\?["']?""" + _RANDOM_TEXT
_LABELS = {
    **dict.fromkeys((b"token", b"secret", b"password", b"authorization", b"&sig", b"-signature"), _GIVEN),
    b"api": rb"[_-]?key" + _GIVEN,
    b"access": rb"[_-]?key" + _GIVEN,
    b"bearer ": _RANDOM_TEXT,
}
# In each of these, the first group is what to hide.
_HEADER = re.compile(
    rb"""(?i)authorization\\?["']?[:=,] *b?\\?["']?(?:bearer|basic|token|negotiate|api-?key|key|bot) +"""
    rb"(?!(?-i:[A-Z]?[a-z]{1,12})\.?(?![\w.~+/=-]))([\w.~+/=:-]+)"  # and not "authorization: token expired"
)
_PASSWORD_IN_ADDRESS = re.compile(rb"""://[^\s/:@"']*:([^\s/"'$<{][^\s/"']*)@""")
_TOKEN_IN_ADDRESS = re.compile(rb"://([\w-]{20,})(?::[\w-]*)?@")
_IN_A_LISTING = re.compile(
    rb"=(?:(?<=TOKEN=)|(?<=SECRET=)|(?<=PASSWORD=)|(?<=API_KEY=)|(?<=ACCESS_KEY=))"
    rb"""["']?([^\s"'$<\[{`/][^\s"']{7,})"""
)
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY-----(?:\s|\\n)+((?:[A-Za-z0-9+/=]{4,}(?:\s|\\n)*)+)")
_AS_X = bytes.maketrans(_WORD := (string.ascii_letters + string.digits + "_+/-").encode(), b"x" * len(_WORD))


def is_credential(name: str) -> bool:
    """Going by its last word: `HF_TOKEN` is one, and `TOKENIZER_DIR` and `MAX_TOKENS` are not."""
    return bool(_CREDENTIAL.search(name.lower().replace("-", "_")))


def shaped_like_secrets(data: bytes) -> Iterator[tuple[int, int]]:
    """Where they start and end. Each search opens with plain text, which keeps up with a flood of output."""
    matches = [*_PASSWORD_IN_ADDRESS.finditer(data), *_IN_A_LISTING.finditer(data)]
    if b"uthorization" in data or b"UTHORIZATION" in data:
        matches += _HEADER.finditer(data)
    if b"x" * 16 in data.translate(_AS_X):  # all the rest have a word that long
        matches += [*_TOKEN_IN_ADDRESS.finditer(data), *_PRIVATE_KEY.finditer(data)]
        for prefix in filter(data.__contains__, _TOKENS):
            start = re.escape(prefix)
            matches += re.finditer(rb"(%b(?<![A-Za-z0-9]%b)(?:%b))" % (start, start, _TOKENS[prefix]), data)
        lower = data.lower()
        for label in filter(lower.__contains__, _LABELS):
            matches += re.finditer(label + _LABELS[label], lower)
    for match in matches:
        yield match.start(1), match.start(1) + len(match[1].rstrip())


@dataclass(frozen=True)
class Credentials:
    """Tells the secrets among the values of a plan's variables."""

    declared: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()
    """The variables that the plan asks of the caller."""
    public: str = ""
    """The plan's own text. What stands there is on its page, and is a secret only if it is declared."""

    @cached_property
    def watched(self) -> tuple[str, ...]:
        """The variables to which a step may give a secret, and take it away again."""
        computed = _COMPUTED.findall(self.public) if "$(" in self.public or "`" in self.public else []
        return tuple(dict.fromkeys([*self.declared, *filter(is_credential, computed)]))

    def among(self, variables: Variables) -> Iterator[str]:
        for name, value in variables:
            if name in self.declared:
                yield value
            elif len(value) >= _SHORTEST:
                parts = [value] if self._holds_one(name, value) else _passwords_in(value)
                yield from (part for part in parts if len(part) >= _SHORTEST and part not in self.public)

    def in_files(self, folders: Iterable[Path]) -> Iterator[tuple[str, str]]:
        """What a program may load for itself: variables in `.env`, and in files that the plan names."""
        words = set(re.findall(r"[\w/.-]+", self.public))
        names = {".env", ".env.local", *(word for word in words if "." in word or "/" in word)}
        for path in {folder / name for folder in folders for name in names}:
            try:
                is_small = 0 < path.stat().st_size < _SETTINGS_BYTES  # the kernel's files claim to be empty
                text = path.read_bytes() if is_small and path.is_file() else b""
            except OSError:
                continue
            for name, *values in _SETTING.findall(os.fsdecode(text)):
                if not _NO_VALUE.fullmatch(value := "".join(values)) and len(value) >= _SHORTEST:
                    yield name, value

    def _holds_one(self, name: str, value: str) -> bool:
        if is_credential(name):
            likely = not _NO_VALUE.fullmatch(value)
        elif name in self.needed or _HINTS_AT_ONE.search(name):
            likely = not _NAMES_A_HASH.search(name) and _is_random(value)
        else:
            return False
        return likely and not (value.startswith("/") and os.path.exists(value))  # noqa: PTH110 - never raises


def _is_random(value: str) -> bool:
    """Unlike a path, or the name of a model."""
    return not value.startswith(("/", "./", "~/")) and bool(_RANDOM.search(value))


def _passwords_in(value: str) -> list[str]:
    if "@" not in value:
        return []
    data = os.fsencode(value)
    return [*map(os.fsdecode, _PASSWORD_IN_ADDRESS.findall(data) + _TOKEN_IN_ADDRESS.findall(data))]
