"""Put any text into a Markdown page so that it stays that text.

Character references do the work, because they mean the same in a paragraph, a table's cell, an HTML element
and an attribute, where a backslash does not.
"""

import re

from markupsafe import Markup

_SPECIAL = re.compile(r"""[&<>"`*\[\]{}|\\#~$\t\n]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])""")
_NAMED = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
# HTML has no way to write these.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_OPENS_A_BLOCK = re.compile(r"^(?:[-+=~:?]|!(?!\[)|\d(?=\d*[.)](?: |$)))")


def _reference(match: re.Match[str]) -> str:
    return _NAMED.get(match[0], f"&#{ord(match[0])};")


def _exact(source: str) -> str:
    return _SPECIAL.sub(_reference, _UNWRITABLE.sub("\N{REPLACEMENT CHARACTER}", source))


def text(source: object) -> Markup:
    """Text within a line. Markup has been made safe already, and is left alone."""
    if isinstance(source, Markup):
        return source
    return Markup(_exact(re.sub(r"\s+", " ", str(source))))


def line(source: object) -> Markup:
    """Text that opens a line, where `-` or `1.` would start a list."""
    return Markup(_OPENS_A_BLOCK.sub(_reference, text(source).strip()))


def span(source: object) -> Markup:
    """Code within a line."""
    words = str(source)
    if re.fullmatch(r"[\w./=:+-]+(?: [\w./=:+-]+)*", words):
        return Markup(f"`{words}`")
    return Markup(f"<code>{_exact(words)}</code>")


def address(url: str) -> Markup:
    """The part of a link that stands in parentheses."""
    return Markup(re.sub(r"""[\x00-\x20"'()<>\[\]{}|\\`*]""", lambda m: f"%{ord(m[0]):02X}", url))


def preformatted(source: str, title: str = "") -> Markup:
    """A block of code on one line of the page, out of reach of Markdown's tidying of white space."""
    name = f'<span class="filename">{_exact(title)}</span>' if title else ""
    return Markup(f'<div class="highlight">{name}<pre><code>{_exact(source)}&#10;</code></pre></div>')


def block(source: str, language: str = "text", marked: range | None = None, options: str = "") -> Markup:
    """A block of code whose text in the built page is `source` and a newline.

    A fence reads best and gets colours, but Python-Markdown expands tabs and empties lines of spaces in it,
    Pygments trims it, and a host's `snippets` extension would act on its scissors.
    """
    lines = source.split("\n")
    tidy = lines[0] and lines[-1] and all(each.isprintable() and not each.isspace() for each in lines)
    if not tidy or "-8<-" in source:
        return preformatted(source, "".join(re.findall('title="(.*?)"', options)))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    mark = f' hl_lines="{" ".join(map(str, marked))}"' if marked else ""
    return Markup(f"{fence}{language}{mark}{' ' * bool(options)}{options}\n{source}\n{fence}")
