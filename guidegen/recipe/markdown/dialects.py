"""Teach markdown-it the notes, tabs and components of MkDocs, MyST and MDX."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from guidegen.bash.patterns import pattern
from guidegen.recipe import limits

_DIRECTIVE = pattern(r"(`{3,}|~{3,}|:{3,}) *\{([\w-]+)\} *(.*)")
_HOLDS_MARKDOWN = pattern(
    r"note|tip|hint|important|attention|caution|warning|danger|error|seealso|admonition|dropdown|toggle"
    r"|tabs?|tab-set|tab-item|group-tab|card|grid.*|div|container|only|margin|sidebar"
)
_HOLDS_CODE = pattern(r"code.*|sourcecode|doctest|test(?:code|output|setup)|literalinclude")
TAG = pattern(r"<(/?)(details\b|Tabs?\b|TabItem\b|[A-Z][\w.]*(?=(?: [^<]*)?>\s*$))")
"""A fold, or a component of MDX."""
_OWN_LINE = pattern(r"<!--|<pre\b|:::|///|% *(?:skip:|guidegen\b)")
_HEADER = pattern(r"""(!!!|\?\?\?\+?) *(\w.*)|(===[!+]{0,2}) +(".*")""")
_BODY_INDENT = 4


def containers(parser: MarkdownIt) -> None:
    """Gives `admonition_open` and `tab_open` tokens, with the sign in `markup` and the rest in `info`."""
    parser.block.ruler.before("fence", "container", _container, {"alt": ["paragraph", "reference", "list"]})


def _container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    header = _HEADER.fullmatch(
        state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]].rstrip()
    )
    if not header or state.is_code_block(start):
        return False
    if silent:
        return True
    indent, after = state.sCount[start] + _BODY_INDENT, start + 1
    for line in range(start + 1, end):
        if not state.isEmpty(line):
            if state.sCount[line] < indent:
                break
            after = line + 1
    name = "admonition" if header[1] else "tab"
    opening = state.push(f"{name}_open", "div", 1)
    opening.markup, opening.info, opening.map = header[1] or header[3], header[2] or header[4], [start, after]
    outer = state.blkIndent, state.lineMax, state.parentType
    state.blkIndent, state.lineMax, state.parentType = indent, after, name
    state.md.block.tokenize(state, start + 1, after)
    state.blkIndent, state.lineMax, state.parentType = outer
    state.push(f"{name}_close", "div", -1)
    state.line = after
    return True


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _directive(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """MyST's. CommonMark takes a note in backticks for code, and code in colons for prose."""
    found = _DIRECTIVE.match(_line(state, start))
    if not found or state.is_code_block(start):
        return False
    is_code = found[1][0] == ":" and _HOLDS_CODE.fullmatch(found[2])
    if not (is_code or _HOLDS_MARKDOWN.fullmatch(found[2])):
        return False
    if silent:
        return True
    closes = re.compile(rf"{found[1]}+\s*").fullmatch
    last = next((line for line in range(start + 1, end) if closes(_line(state, line))), end)
    name = "tab" if found[2] in ("tab", "tab-item", "group-tab") else "admonition"
    opening = state.push("fence", "code", 0) if is_code else state.push(f"{name}_open", "div", 1)
    opening.markup, opening.map = found[1], [start, min(last + 1, end)]
    opening.info = f'"{found[3]}"' if name == "tab" else f"{{{found[2]}}} {found[3]}"
    if is_code:
        opening.content = state.getLines(start + 1, last, state.sCount[start], True)
    else:
        outer, state.lineMax = state.lineMax, last
        state.md.block.tokenize(state, start + 1, last)
        state.lineMax = outer
        state.push(f"{name}_close", "div", -1)
    state.line = opening.map[1]
    return True


def _html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A comment, a `<pre>`, or a tag's one line. CommonMark's rule would swallow a fence after a tag."""
    first, last = _line(state, start), start
    tag = TAG.match(first)
    if state.is_code_block(start) or not (tag or _OWN_LINE.match(first)):
        return False
    if silent:
        return True
    closing = "-->" if first.startswith("<!--") else "</pre>" if first.startswith("<pre") else ""
    while closing not in _line(state, last) and last + 1 < end:
        last += 1
    token = state.push("html_block", "", 0)
    token.content = state.getLines(start, last + 1, state.sCount[start], False).strip()
    token.map, state.line = [start, last + 1], last + 1
    if tag and (tag[1] or not is_whole(first)):
        state.env["components"] = max(0, state.env["components"] + (-1 if tag[1] else 1))
    return True


def is_whole(tag: str) -> bool:
    """Whether the element that this line opens ends in it too."""
    return tag.rstrip().endswith("/>") or "</details>" in tag or bool(re.search(r"</Tab\w*>", tag))


def _indented(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """In a component, a margin is only layout, and makes no block of code."""
    if not (state.env["components"] and state.is_code_block(start)):
        return False
    if not silent:
        outer, state.blkIndent = state.blkIndent, state.sCount[start]
        state.md.block.tokenize(state, start, end)
        state.blkIndent = outer
    return True


def tokens_of(text: str, *, mdx: bool) -> list[Token]:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * limits.NESTING}).use(containers)
    parser.disable(["inline", "text_join", "reference", *(["code"] if mdx else [])])
    parser.block.ruler.at("html_block", _html, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.before("fence", "directive", _directive, {"alt": ["paragraph", "list"]})
    parser.block.ruler.before("code", "indented", _indented)
    return parser.parse(text, {"components": 0})
