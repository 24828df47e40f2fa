"""An author's Markdown, parsed and written out again, so that it can't reach outside its place on the page.

A comment is dropped, HTML beyond a few harmless elements comes out as text, a `javascript:` link is no link,
and a fence that is never closed ends with the prose.
"""

import html
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from markupsafe import Markup

from guidegen import markup
from guidegen.recipe.markdown.dialects import containers

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(containers)
_ALERTS = {"NOTE": "note", "TIP": "tip", "IMPORTANT": "info", "WARNING": "warning", "CAUTION": "danger"}
_AROUND = {"strong": ("**", "**"), "em": ("*", "*"), "s": ("<del>", "</del>")}
_RULES = {"text-align:left": ":--", "text-align:center": ":-:", "text-align:right": "--:"}
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|$)")
_DETAILS = re.compile(r"(?s)<details( open)?>\s*(?:<summary>(.*?)</summary>)?(.*?)(</details>\s*)?")
_HARMLESS = re.compile(r"<(/?)(b|code|del|em|i|kbd|mark|small|strong|sub|sup|u)>")
_ATTRIBUTES = r"""\{:?(?: *(?:[.#][\w-]+|(?:width|height|align|loading|target)=(?:[\w%]+|"[\w%]+")))+ *\}"""
_FENCE_OPTION = r"""(?:title|hl_lines|linenums)="[\w ./+:@,()-]+\""""


def _parse(source: str) -> list[Node]:
    return Node(_PARSER.parse(source)).children


@lru_cache(4096)  # most steps are in many plans
def prose(
    source: str, top: int = 4, base: str = "", relink: Callable[[str], str] = str, *, unrun: bool = False
) -> Markup:
    """`top` is the highest level that a heading may have. A relative link gets `base` before it, and then
    passes through `relink`. With `unrun`, code is marked as such, for pages where the other code has run."""
    return Markup(_Writer(top, base, relink, unrun).blocks(_parse(source)))


def summary(source: str, base: str = "", relink: Callable[[str], str] = str) -> Markup:
    """The first paragraph."""
    first = [node for node in _parse(source) if node.type == "paragraph"][:1]
    return Markup(_Writer(4, base, relink, unrun=False).blocks(first))


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")


def _balanced(nodes: Sequence[Node]) -> set[int]:
    """The places of those harmless tags that have their partner among these nodes."""
    found, opened = set[int](), list[tuple[str, int]]()
    for index, node in enumerate(nodes):
        if node.type != "html_inline" or not (tag := _HARMLESS.fullmatch(node.content)):
            continue
        if not tag[1]:
            opened.append((tag[2], index))
        elif opened and opened[-1][0] == tag[2]:
            found |= {opened.pop()[1], index}
    return found


@dataclass(frozen=True)
class _Writer:
    top: int
    base: str
    relink: Callable[[str], str]
    unrun: bool

    def blocks(self, nodes: Sequence[Node]) -> str:
        return "\n\n".join(filter(None, self._each(iter(nodes))))

    def _each(self, nodes: Iterator[Node]) -> Iterator[str]:
        for node in nodes:
            if node.type != "html_block":
                yield self.block(node)
            elif details := _DETAILS.fullmatch(node.content.strip()):
                body = _parse(textwrap.dedent(details[3]))
                for inner in () if details[4] else nodes:
                    if inner.type == "html_block" and inner.content.strip() == "</details>":
                        break
                    body.append(inner)
                yield self.container("???+ note" if details[1] else "??? note", details[2] or "Details", body)
            else:
                yield markup.line(Markup(self.words(_COMMENT.sub("", node.content))))

    def block(self, node: Node) -> str:
        match node.type:
            case "heading":
                own = re.search(f" {_ATTRIBUTES}$", source := node.children[0].content)
                words = self.words(source[: own.start()]) + own[0] if own else self.inline(node)
                return f"{'#' * max(self.top, int(node.tag[1]))} {words}"
            case "fence" | "code_block":
                return self.code(node)
            case "bullet_list" | "ordered_list":
                items = [_indented(self.blocks(item.children))[4:] for item in node.children]
                items = [re.sub(r"^&#91;([ x])&#93; ", r"[\1] ", item) for item in items]  # a task
                mark = "1.  " if node.type == "ordered_list" else "-   "
                return ("\n\n" if any("\n" in item for item in items) else "\n").join(mark + i for i in items)
            case "admonition" | "tab":
                kinds, quote, title = node.info.partition('"')
                header = " ".join([node.markup, *re.findall(r"[\w-]+", kinds)])
                return self.container(header, title.removesuffix('"') if quote else None, node.children)
            case "blockquote":
                return self.quotation(node.children)
            case "table":
                rows = [row.children for part in node.children for row in part.children]
                lines = [[self.inline(cell) for cell in row] for row in rows]
                lines.insert(1, [_RULES.get(str(cell.attrs.get("style")), "---") for cell in rows[0]])
                return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
            case "hr":
                return "* * *"
            case _:
                return markup.line(Markup(self.inline(node)))

    def container(self, header: str, title: str | None, body: Sequence[Node]) -> str:
        quoted = "" if title is None else ' "{}"'.format(self.words(title).replace('"', "&quot;"))
        return f"{header}{quoted}\n\n{_indented(self.blocks(body))}"

    def quotation(self, body: Sequence[Node]) -> str:
        """GitHub writes an alert as a quotation."""
        opening = body[0].children[0].content if body and body[0].type == "paragraph" else ""
        if (alert := re.match(r"\[!(\w+)\]\s*", opening)) and (kind := _ALERTS.get(alert[1].upper())):
            rest = [*_parse(opening[alert.end() :]), *body[1:]]
            return self.container(f"!!! {kind}", alert[1].capitalize(), rest)
        return textwrap.indent(self.blocks(body), "> ", lambda _: True)

    def code(self, node: Node) -> str:
        named = re.match(r"\{? *\.?([\w#.+-]+)(?![^\s},])", node.info.strip())
        language, options = named[1] if named else "text", " ".join(re.findall(_FENCE_OPTION, node.info))
        block = markup.block(node.content.removesuffix("\n"), language, options=options)
        if self.unrun and language != "mermaid":
            return f'<small class="gg-unrun">Example, not run</small>\n\n{block}'
        return block

    def words(self, source: str) -> str:
        return self.inline(Node(_PARSER.parseInline(source.strip())))

    def inline(self, parent: Node) -> str:
        written, kept = "", _balanced(nodes := parent.children)
        for index, node in enumerate(nodes):
            after_link = index and nodes[index - 1].type in ("link", "image") and node.type == "text"
            if index in kept:
                written += node.content
            elif after_link and (own := re.match(_ATTRIBUTES, node.content)):
                written += own[0] + str(markup.text(node.content[own.end() :]))
            elif node.type == "link" and written.endswith("!"):  # that would make it an image
                written = f"{written[:-1]}&#33;{self.span(node)}"
            else:
                written += str(self.span(node))
        return written

    def span(self, node: Node) -> str:
        match node.type:
            case "text" | "text_special":
                return markup.text(node.content)
            case "code_inline":
                return markup.span(node.content)
            case "softbreak":
                return " "
            case "hardbreak":
                return "<br>"
            case "html_inline":
                return self.tag(node.content)
            case "link":
                return f"[{self.inline(node)}]({self.address(str(node.attrs['href']))})"
            case "image":
                return f"![{markup.text(node.content)}]({self.address(str(node.attrs['src']))})"
            case _:
                before, after = _AROUND.get(node.type, ("", ""))
                return f"{before}{self.inline(node)}{after}"

    def tag(self, source: str) -> str:
        if re.fullmatch(r"<br ?/?>", source):
            return "<br>"
        given = {name: html.unescape(value) for name, value in re.findall(r' (\w+)="([^"]*)"', source)}
        if source.startswith("<img ") and given.get("src") and _PARSER.validateLink(given["src"]):
            width = (
                f'{{ width="{given["width"]}" }}' if re.fullmatch(r"\d+%?", given.get("width", "")) else ""
            )
            return f"![{markup.text(given.get('alt', ''))}]({self.address(given['src'])}){width}"
        return markup.text(_COMMENT.sub("", source) if source.startswith("<!--") else source)

    def address(self, url: str) -> str:
        relative = url and not re.match(r"[A-Za-z][\w+.-]*:|/|#", url)
        return markup.address(self.relink(self.base + url) if relative else url)
