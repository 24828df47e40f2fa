"""Hide secrets in a stream of bytes, however the stream is cut into pieces."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from guidegen.shell.terminal import on_screen

MASK = b"***"

_CREDENTIAL = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|secret|private|account|master)_?key"
    r"|_(?:pass|pwd|pat|auth|auth_?ident)|authorization|secret_key_base)(?:_?\d+)?$"
)


def is_credential(name: str) -> bool:
    """Going by its last word: `HF_TOKEN` is one, and `TOKENIZER_DIR` and `MAX_TOKENS` are not."""
    return bool(_CREDENTIAL.search(name.lower().replace("-", "_")))


def spellings(values: Iterable[str]) -> set[bytes]:
    """A value pasted with a stray newline is printed with it or without."""
    texts = (text for value in values if value for text in (value, value.strip(), on_screen(value).strip()))
    return {os.fsencode(text) for text in texts if text.strip()}


def assigned(names: Sequence[str], trace: str) -> Iterator[str]:
    """The values that these variables are given in lines of a `set -x` trace."""
    for line in trace.split("\n"):
        if any(f"{name}=" in line for name in names):
            with contextlib.suppress(ValueError):  # one line of a longer quotation
                words = (word.partition("=") for word in shlex.split(line))
                # A `$` or a backquote is in text that is yet to be expanded, such as that of an `eval`.
                yield from (value for name, _, value in words if name in names and value[:1] not in "$`\"'")


class Redactor:
    def __init__(self, secrets: set[bytes]) -> None:
        self._secrets = secrets  # shared with the log, which may learn of more
        self._held = b""
        self._settled = 0  # how much of what is held has been written or masked already

    def feed(self, piece: bytes, *, flush: bool = False) -> bytes:
        """What can be written now. An ending that may start a secret is held back, unless `flush`."""
        if not self._secrets:
            return piece
        data = self._held + piece
        keep = max(_overlap(data, secret) for secret in self._secrets)
        position, safe = self._settled, []
        for start, end in sorted(span for secret in self._secrets for span in _spans(data, secret)):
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
