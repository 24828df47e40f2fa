"""The one test of whether a server is ready. Pages and scripts hold it, and the runner runs it too."""

import codecs
import re
import shlex

from guidegen.recipe.checks import Ready

LOG_VARIABLE = "guidegen_log"
"""Names the file of the server's output."""

_CHARACTER = r"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]+\}|x[0-9a-fA-F]{2}|0[0-7]{0,2}|[0-3][0-7]{2}|v)"
_SET = r"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]"
_FLAGS = r"\(\?[aimsux]+(?=[-:)])"
_TOKEN = re.compile(rf"{_CHARACTER}|\\.|{_SET}|{_FLAGS}|\{{,\d*\}}|\n", re.DOTALL)
_IN_A_SET = re.compile(rf"{_CHARACTER}|\\.|^\[[:.=]|\n", re.DOTALL)
# These depend on what counts as one character, or as a letter. `.*` does not.
_NEEDS_UNICODE = re.compile(r"[^\0-\x7f]|\\x\{|\\[wWbBsSD]|\[\^|(?<!\\)\.(?![*+])|\(\?[msx]*i")


def expandable(text: str) -> str:
    """One bash word in which variables are still expanded."""
    return '"' + re.sub(r'(["`\\])', r"\\\1", text) + '"'


def ready_test(ready: Ready) -> str:
    """A bash command that succeeds once the server is ready."""
    if ready.log:
        return rf"""{_grep(ready.log)} <(sed 's/\x1b\[[0-9;]*[mK]//g; s/\r$//' "${LOG_VARIABLE}")"""
    if ready.http:
        return f"curl -fs -o /dev/null -m 5 --noproxy '*' {expandable(ready.http)}"
    return f"(: >{expandable(f'/dev/tcp/127.0.0.1/{ready.port}')}) 2>/dev/null"


def _grep(pattern: str) -> str:
    """Recipes hold Python's regular expressions, and a reader's terminal has grep, in any locale."""
    perl = _TOKEN.sub(_for_grep, pattern)
    if not _NEEDS_UNICODE.search(perl):
        return f"grep -aqP -- {shlex.quote(perl)}"
    letters = "" if re.match(r"\(\?[imsx]*a", pattern) else "(*UCP)"
    return f"LC_ALL=C.UTF-8 grep -aqP -- {shlex.quote(letters + perl)}"


def _for_grep(found: re.Match[str]) -> str:
    token = found[0]
    if token in ("\n", r"\n"):  # grep sees each line without its end
        return "$"
    if token.startswith("["):
        return _IN_A_SET.sub(_in_a_set, token)
    if token.startswith("(?"):
        return token.replace("a", "").replace("u", "")
    if token.startswith("{,"):
        return "{0" + token[1:]
    return _by_number(token)


def _in_a_set(found: re.Match[str]) -> str:
    token = found[0]
    if token.startswith("["):  # grep takes `[:a:]` for a misplaced class
        return "[\\" + token[1]
    return r"\n" if token == "\n" else _by_number(token)


def _by_number(escape: str) -> str:
    if not re.fullmatch(_CHARACTER, escape):
        return escape
    return rf"\x{{{ord(codecs.decode(escape, 'unicode_escape')):x}}}"
