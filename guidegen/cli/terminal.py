"""Fit text to a terminal. In a pipe each message stays one line, for editors and for grep."""

import os
import re
import sys
import textwrap
from typing import TextIO

import click

WIDTH = 100
_TO_COPY = re.compile(r"`[^`]+`|<!--.*?-->|(?<=: )(?:bash|guidegen) .*")
"""Code, a guide's mark, or a command that ends the line."""
_AS_PRINTED = re.compile(r" *(?:\||guidegen )")
"""A quoted line of output, a table's row, or a command."""


def wrapped(line: str, width: int = WIDTH) -> list[str]:
    """Broken between words and never inside what one would copy. The later parts are indented."""
    lines = textwrap.wrap(
        _TO_COPY.sub(lambda code: code[0].replace(" ", "\0"), line),
        width,
        subsequent_indent=" " * (len(line) - len(line.lstrip(" ")) + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [part.replace("\0", " ") for part in lines]


def fitted(text: str, stream: TextIO) -> str:
    if not stream.isatty():
        return text
    width = os.get_terminal_size(stream.fileno()).columns or WIDTH
    lines, is_fenced = [], False
    for line in text.split("\n"):
        is_fenced ^= line.lstrip().startswith("```")
        is_kept = is_fenced or len(line) <= width or _AS_PRINTED.match(line)
        lines += [line] if is_kept else wrapped(line, width)
    return "\n".join(lines)


def echo(text: str, *, err: bool = False) -> None:
    click.echo(fitted(text, sys.stderr if err else sys.stdout), err=err)
