"""Known causes of a false alarm: a failure that the guide foretells, and the state of an earlier example."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from guidegen.bash.patterns import pattern
from guidegen.recipe.markdown import roles
from guidegen.recipe.markdown.answers import Draft, guess
from guidegen.recipe.reading import Guess
from guidegen.recipe.session import parse_python

_MEANT_TO_FAIL = pattern(r"(?i)(?<!\S)#.*\b(?:raises|throws|fails|will (?:raise|fail|throw)|error!)")
_SAYS_IT_RAISES = pattern(
    r"(?i)# ?(?:[=-]+> *)?(?:this |it )?(?:will )?(?:raises?|throws?|fails?|[\w.]*error)\b"
)
_FAILURE = pattern(
    r"\b(?:raise[sd]?|throws?|thrown|fails?|failing|an (?:error|exception)|[A-Z]\w+Error"
    r"|(?:won't|will not|does not|doesn't) work)\b"
)
# Advice on what to do after a failure, and a promise that there is none, foretell none.
_NOT_FORETOLD = pattern(
    r"(?i)\b(?:if|when|should|unless|in case)\b[^,]{0,80}\b(?:fail|error|exception|work)"
    r"|\b(?:not|never|no|without|avoid|instead of|n't)\b(?! work)[^,]{0,30}\b(?:rais|throw|fail|error|exc)"
    r"|\b(?:fix|handle|catch|solve)"
)
_CATCHES = pattern(r"\bexcept\b|[rR]aises\(")
_SPEAKS_OF_IT = pattern(r"(?:This|That|It|[Ww]hich|You|The (?:above|last|first|second|test|call|command))\b")
_CONFIGURES = pattern(r"(?i)\.\w*(?:config|register|patch)\w*$|\.(?:set(?:_\w+|up)?|init|install|use|seed)$")


def ask_before_an_alarm(drafts: Sequence[Draft]) -> None:
    """Give each block of one guide the question to ask if it goes wrong for such a cause."""
    state = _State()
    for draft in (draft for draft in drafts if draft.code):
        leak, reading = state.doubt(draft), draft.reading
        draft.reading = replace(
            reading,
            if_fails=reading.if_fails or _foretold(draft) or leak,
            if_differs=reading.if_differs or leak,
        )


def _foretold(draft: Draft) -> Guess | None:
    """A failure that is shown as an answer, or caught, is held to that instead."""
    if "as" in draft.marked.keys:
        return None
    block, answers = draft.marked.block, draft.reading.answers
    held = {answer.place for answer in answers}
    lines = (line for line, row in zip(block.text_lines, block.rows, strict=False) if row.place not in held)
    text = "\n".join(lines) if draft.role.kind != "session" or draft.role.is_python else ""
    if _MEANT_TO_FAIL.search(text) or (draft.role.is_python and _SAYS_IT_RAISES.search(text)):
        return guess(block, "a comment in it says that something fails", "may-fail", sure=False)
    sentences = [block.lead.rpartition(". ")[2], block.remark if _SPEAKS_OF_IT.match(block.remark) else ""]
    shows_it = _CATCHES.search(text) or any(_FAILURE.search(answer.text) for answer in answers)
    if not shows_it and any(_FAILURE.search(said) and not _NOT_FORETOLD.search(said) for said in sentences):
        return guess(block, "the text around it says that something fails", "may-fail", sure=False)
    return None


class _State:
    """All of a guide's Python shares one interpreter, but a reader may try each section in a new one."""

    def __init__(self) -> None:
        self._imported: dict[str, str] = {}
        """What each name stands for."""
        self._rebound: dict[str, Draft] = {}
        self._configured: dict[str, Draft] = {}

    def doubt(self, draft: Draft) -> Guess | None:
        """Call it for each block in turn."""
        trees = (parse_python(text) for text, python in draft.role.code if python)
        tree = ast.Module([node for tree in trees if tree for node in tree.body], [])
        imports = dict(_imports(tree))
        packages = sorted({origin.partition(".")[0] for origin in imports.values()})
        causes = [(name, self._rebound.get(name)) for name in sorted(roles.free_names(tree))]
        causes += [(name, self._configured.get(name)) for name in packages]
        self._learn(draft, tree, imports)
        block = draft.marked.block
        for name, other in causes:
            if other and other.marked.block.heading is not block.heading and "as" not in other.marked.keys:
                told = (
                    f"it changes '{name}' for line {block.place.line}, which a reader may try in new Python;"
                    " if that is meant, mark it 'run'"
                )
                return guess(other.marked.block, told, "skip", sure=False)
        return None

    def _learn(self, draft: Draft, tree: ast.Module, imports: dict[str, str]) -> None:
        for name, origin in imports.items():
            if self._imported.setdefault(name, origin) == origin:
                self._rebound.pop(name, None)
            else:
                self._rebound[name] = draft
        for name in _changed(tree):
            if origin := imports.get(name, self._imported.get(name, "")):
                self._configured[origin.partition(".")[0]] = draft


def _imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            yield from ((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (top, top)


def _changed(tree: ast.Module) -> Iterator[str]:
    """The names of which it sets an attribute, or calls something that configures."""
    for node in tree.body:
        path = ""
        if isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Name):
            path = ast.unparse(node.targets[0])
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            called = ast.unparse(node.value.func)
            path = called if _CONFIGURES.search(f".{called}") else ""
        if path and not path.startswith("os.environ"):  # a reader sets a variable for all that follows
            yield re.split(r"\W", path)[0]
