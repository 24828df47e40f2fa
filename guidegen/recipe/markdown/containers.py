"""A markdown-it rule for MkDocs's admonitions and tabs, whose bodies CommonMark takes for indented code."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

_HEADER = re.compile(r"""(!!!|\?\?\?\+?) *(\w.*)|(===[!+]{0,2}) +(".*")""")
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
