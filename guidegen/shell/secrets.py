"""Know a secret, and hide it in a stream of bytes, however the stream is cut into pieces.

A secret is a value that is declared or named as one, or text that has the shape of one.
"""

import base64
import contextlib
import json
import os
import re
import shlex
import string
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

from guidegen.shell.terminal import on_screen

MASK = b"***"
_SHORTEST_ENCODED = 8  # less could turn up by chance
_LONGEST_SHAPE = 4096
Variables = Iterable[tuple[str, str]]

_CREDENTIAL = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|secret|private|account|master)_?key"
    r"|(?:^|_)(?:pass|auth)|_(?:pwd|pat)|auth_?ident|authorization|secret_key_base)(?:_?\d+)?$"
)
_OF_A_TOKENIZER = re.compile(r"(?:^|_)(?:bos|eos|pad|unk|sep|cls)_token$")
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
    b"--": rb"(?:[a-z]+-)?(?:token|password|secret|api-key) +[\"']?" + _RANDOM_TEXT,
    **dict.fromkeys((b"?key=", b"&key=", b" password "), _RANDOM_TEXT),
    b"cookie: ": rb"(?:[\w.-]+=[^\s;]{0,15}; )*[\w.-]+=" + _RANDOM_TEXT,
    **dict.fromkeys((b" -u ", b" --user "), rb"[\"']?[\w.@-]+:" + _RANDOM_TEXT),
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
    rb"(?<!(?:BOS|EOS|PAD|UNK|SEP|CLS)_TOKEN=)"
    rb"""["']?([^\s"'$<\[{`/][^\s"']{7,})"""
)
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY-----(?:\s|\\n)+((?:[A-Za-z0-9+/=]{4,}(?:\s|\\n)*)+)")
_AS_X = bytes.maketrans(_WORD := (string.ascii_letters + string.digits + "_+/-").encode(), b"x" * len(_WORD))


def is_credential(name: str) -> bool:
    """Going by its last word: `HF_TOKEN` is one, and `TOKENIZER_DIR` and `MAX_TOKENS` are not."""
    name = name.lower().replace("-", "_")
    return bool(_CREDENTIAL.search(name)) and not _OF_A_TOKENIZER.search(name)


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
            matches += re.finditer(re.escape(label) + _LABELS[label], lower)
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


def spellings(values: Iterable[str]) -> set[bytes]:
    """A value pasted with a stray newline is printed with it or without, and a request carries it encoded."""
    found = set()
    for value in filter(str.strip, values):
        found |= {os.fsencode(text) for text in (value, value.strip(), on_screen(value).strip()) if text}
        found |= {text for text in _encoded(value.strip()) if len(text) >= _SHORTEST_ENCODED}
    return found


def _encoded(value: str) -> Iterator[bytes]:
    data = os.fsencode(value)
    yield from (json.dumps(value)[1:-1].encode(), quote_from_bytes(data, "").encode(), unquote_to_bytes(data))
    for shift in range(3):  # what comes before it moves its bits, and shares its first and last letter
        own = slice((8 * shift + 5) // 6, 8 * (shift + len(data)) // 6)
        yield base64.b64encode(bytes(shift) + data)[own]
        yield base64.urlsafe_b64encode(bytes(shift) + data)[own]
    whole_letters = 8 * len(data) // 6
    yield base64.encodebytes(data)[: whole_letters + (whole_letters - 1) // 76]  # as `base64` wraps it


def assigned(names: Sequence[str], trace: str) -> Iterator[tuple[str, str]]:
    """The values that these variables are given in lines of a `set -x` trace."""
    for line in trace.split("\n"):
        if any(f"{name}=" in line for name in names):
            with contextlib.suppress(ValueError):  # one line of a longer quotation
                for name, _, value in (word.partition("=") for word in shlex.split(line)):
                    # A `$` or a backquote is in text that is yet to be expanded, such as that of an `eval`.
                    if name in names and value[:1] not in "$`\"'":
                        yield name, value


def hidden(text: str, secrets: Collection[bytes] = ()) -> str:
    """Without these secrets, and without all that has the shape of one."""
    data = Redactor(secrets).feed(text.encode(errors="surrogateescape"), flush=True)
    return data.decode(errors="surrogateescape")


class Redactor:
    def __init__(self, secrets: Collection[bytes] | None) -> None:
        """With None it hides nothing, not even what has the shape of a secret."""
        self._secrets = secrets  # shared with the log, which may learn of more
        self._held = b""
        self._settled = 0  # how much of what is held has been written or masked already

    def feed(self, piece: bytes, *, flush: bool = False) -> bytes:
        """What can be written now. An ending that may start a secret is held back, unless `flush`."""
        if self._secrets is None or not (piece or self._held):
            return piece
        data = self._held + piece
        unfinished = 0 if flush else min(len(data) - data.rfind(b"\n") - 1, _LONGEST_SHAPE)
        keep = max([unfinished, *(_overlap(data, secret) for secret in self._secrets)])
        spans = [span for secret in self._secrets for span in _spans(data, secret)]
        position, safe = self._settled, []
        for start, end in sorted([*spans, *shaped_like_secrets(data)], key=lambda span: (span[0], -span[1])):
            if end > position:
                safe += [data[position:start], MASK]
                position = end
        cut = max(position, len(data) if flush else len(data) - keep)
        safe.append(data[position:cut])
        self._held = data[len(data) - keep :]
        self._settled = cut - (len(data) - keep)
        return b"".join(safe)


def _overlap(data: bytes, secret: bytes) -> int:
    """The length of the longest ending of `data` that is a proper beginning of `secret`."""
    start = max(0, len(data) - len(secret) + 1)
    while (start := data.find(secret[:1], start)) >= 0:
        if secret.startswith(data[start:]):
            return len(data) - start
        start += 1
    return 0


def _spans(data: bytes, secret: bytes) -> Iterable[tuple[int, int]]:
    start = -1
    while (start := data.find(secret, start + 1)) >= 0:
        yield start, start + len(secret)
