"""Hide secrets in a stream of bytes, however the stream is cut into pieces."""

import base64
import contextlib
import json
import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from urllib.parse import quote_from_bytes, unquote_to_bytes

from guidegen.shell.credentials import shaped_like_secrets
from guidegen.shell.terminal import on_screen

MASK = b"***"
_SHORTEST_ENCODED = 8  # less could turn up by chance
_LONGEST_SHAPE = 4096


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
