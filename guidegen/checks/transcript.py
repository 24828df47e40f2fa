"""Hold what commands printed to the output that a guide shows for them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from guidegen.bash.patterns import pattern
from guidegen.checks.varying import Kind, Setting, Variation, expression, literal

GAP = "..."
_GAP = pattern(r"\[\.\.\.\]|<\.\.\.>|\(\.\.\.\)|\.\.\.|…")
_TERMINALS_OWN = pattern(r"<BLANKLINE>|\^[CDZ]|\[\d+\][+-]? +(?:\d+|(?:Done|Terminated|Killed)\b.*)")
_TRACEBACK = pattern(
    r"(?:\w+ +)?Traceback \((?:most recent call|innermost) last\):?$|File \"<|Cell In ?\[|-{70,}$"
)
_RAISED = pattern(r"(?:\w+\.)*(?=[A-Z_a-z])(\w+)(?:: .*|:)?$")
_EXCEPTION = pattern(r"(?:\w+\.)*[A-Z]\w*(?:Error|Exception)(?:: .*)?$")
# No author shows these: curl's meter, which a terminal does not get, pip's advertising and Python's warnings.
_NOISE = pattern(
    r"(?m)^ +% Total +% Received.*\n.*Dload.*\n(?: *\d+ .*[-:\d]{7} .*\n)*|^\[notice\] .*\n"
    r"|^\S+:\d+: \w*Warning: .*\n(?:  .*\n)?"
)
# What uv says of the environment that it brings up to date, before it runs a command.
_SYNCING = pattern(
    r"(?m)^(?:Using CPython .*|Creating virtual environment at: .*| *(?:Building|Built) \S+ @ .*"
    r"|(?:Resolved|Prepared|Installed|Uninstalled|Audited|Checked) \d+ packages? in \S+"
    r"| ?Download(?:ing|ed) [\w.-]+(?: \([\d.]+.iB\))?)\n"
)
# termynal's pages colour their output with these.
_COLOUR = pattern(r"</?(?:span|font|[biu])(?: (?:style|color|class)=[^<>]*)?>")
_GROUP_FRAME = pattern(r"(?m)^ *\| (?:Traceback \(.*|  .*)\n")
_PRINTS_AN_ID = pattern(
    r"(?:print\()?(?:(?:\w+\.)?(?:getp?pid|get_ident|get_native_id)\(\)|[\w.()]+\.(?:pid|ident)|id\(.*\))\)?"
    r"|echo \"?\$(?:[$!]|\w*PID)\"?|(?:pgrep|pidof) (?!-c)[^|;&]*|cat \S+\.pid"
)
# Of a line of `ls -l`: what depends on the reader's name, umask, clock and file system.
_LISTED = pattern(r"(?m)^total \S+$|^([-dl][-rwxs]{3})\S{6,7} +\d+ +\S+ +\S+ +(\S+) +\w+ +\w+ +[\d:]{4,5} ")
_PANEL = pattern(r"(?m)^ *╭([^\n┬]*)╮ *\n((?: *│.*│ *\n)+) *╰─+╯")
_VARIED = "\ue000"


def _squeezed(text: str) -> str:
    """Its lines between line breaks, with single spaces and no empty line."""
    spaced = re.sub(r"[^\S\n]{2,}|[^\S\n ]", " ", f"\n{text}\n")
    return re.sub(r" \n[\n ]*|\n[\n ]+", "\n", spaced)


def _masked(text: str, setting: Setting) -> str:
    for varies in setting.varies:
        text = re.sub(varies, _VARIED, text, flags=re.MULTILINE)
    return text


def plain(text: str, setting: Setting) -> str:
    """Printed text as `Line` takes it."""
    return _squeezed(_masked(text, setting))


def without_noise(printed: str, shown: str) -> str:
    if " package" in printed and not _SYNCING.search(shown + "\n"):
        printed = _SYNCING.sub("", printed)
    has_noise = any(word in printed and word not in shown for word in ("% Total", "[notice]", "Warning: "))
    return _NOISE.sub("", printed) if has_noise else printed


@dataclass(frozen=True)
class Found:
    end: int
    unsure: tuple[tuple[Kind, Variation], ...] = ()
    """What differs, and may be of a kind that varies."""


@dataclass
class Line:
    """A shown line. One with no `text` asks for nothing, and if it is a gap it stands for any lines."""

    text: str
    setting: Setting
    is_gap: bool = False
    raised: bool = False
    """It names an exception, whose frames and module are no part of the answer."""

    @cached_property
    def _form(self) -> tuple[re.Pattern[str], list[tuple[Kind, str]]]:
        found: list[tuple[Kind, str]] = []
        pieces = [piece.strip() for piece in _GAP.split(self.text)]
        form = _with_gaps([expression(piece, self.text, self.setting, found) for piece in pieces])
        if found:  # as it is written comes first: what may vary could take in too much
            form = f"{_with_gaps([literal(piece) for piece in pieces])}|{form}"
        module = r"(?:\w+\.)*" if self.raised else ""
        return re.compile(rf"\n{module}(?:{form})(?=\n)"), found

    def at(self, printed: str, position: int) -> Found | None:
        """`position` is that of a line break in `plain` text."""
        if printed.startswith(f"\n{self.text}\n", position):
            return Found(position + len(self.text) + 1)
        form, kinds = self._form
        match = form.match(printed, position)
        if not match:
            return None
        unsure = []
        for (kind, shown), other in zip(kinds, match.groups(), strict=True):
            change = Variation(shown, other or "", self.text)
            if other is None or kind.is_sure(change, self.setting):
                continue
            if not kind.may_vary(change, self.setting):
                return None
            unsure.append((kind, change))
        return Found(match.end(), tuple(unsure))

    def next_start(self, printed: str, position: int) -> int:
        match = self._form[0].search(printed, position)
        return match.start() if match else -1


def _with_gaps(pieces: Sequence[str]) -> str:
    first, *rest = pieces
    return first + "".join(f"(?>.*?{piece})" for piece in rest[:-1]) + (f".*{rest[-1]}" if rest else "")


def lines_of(shown: str, setting: Setting) -> list[Line]:
    """One for each line of `shown`."""
    lines, in_frames = [], False
    for written in shown.split("\n"):
        text = " ".join(_masked(written, setting).split())
        if _TRACEBACK.match(text) or (in_frames and (written[:1].isspace() or not _RAISED.match(text))):
            lines.append(Line("", setting, is_gap=True))
            in_frames = True
        elif not _GAP.sub("", text).strip() or _TERMINALS_OWN.fullmatch(text):
            lines.append(Line("", setting, is_gap=bool(_GAP.match(text))))
        else:
            is_exception = bool(_EXCEPTION.match(text))
            only_its_name = is_exception and not in_frames and ":" not in text
            lines.append(Line(text + GAP * only_its_name, setting, raised=in_frames or is_exception))
            in_frames = False
    return lines


def _runs(lines: Sequence[Line], printed: str) -> list[list[Line]]:
    """The lines between gaps. The first must open the output, and the last must end it."""
    runs: list[list[Line]] = [[]]
    for line in lines:
        if line.is_gap or (line.raised and '\nFile "' in printed):
            runs.append([])
        if line.text:
            runs[-1].append(line)
    return runs


def _run_at(run: Sequence[Line], printed: str, position: int) -> Found | None:
    unsure: list[tuple[Kind, Variation]] = []
    for line in run:
        found = line.at(printed, position)
        if not found:
            return None
        position = found.end
        unsure += found.unsure
    return Found(position, tuple(unsure))


def _search(run: Sequence[Line], printed: str, position: int, *, to_the_end: bool) -> Found | None:
    if not run:
        return Found(len(printed) - 1 if to_the_end else position)
    while (position := run[0].next_start(printed, position)) >= 0:
        found = _run_at(run, printed, position)
        if found and (found.end == len(printed) - 1 or not to_the_end):
            return found
        position += 1
    return None


def find(runs: Sequence[Sequence[Line]], printed: str) -> Found | None:
    found = _run_at(runs[0], printed, 0)
    for number, run in enumerate(runs[1:], 2):
        if not found:
            return None
        following = _search(run, printed, found.end, to_the_end=number == len(runs))
        found = following and Found(following.end, found.unsure + following.unsure)
    return found if found and found.end == len(printed) - 1 else None


@dataclass(frozen=True)
class Mismatch:
    message: str
    remedy: str = ""
    """If the answer may be right all the same: what would settle that."""


def compare(shown: str, printed: str, setting: Setting, typed: str = "") -> Mismatch | None:
    """Spacing does not count. `typed` is what printed it."""
    if shown.split() == printed.split():
        return None
    shown, printed = _comparable(shown, printed, typed)
    lines, text = lines_of(shown, setting), plain(printed, setting)
    found = find(_runs(lines, text), text)
    found = found or find(_runs(lines, text), plain(_less_last_body(printed, shown), setting))
    if (found and not found.unsure) or _says_the_same(shown, printed, typed):
        return None
    if found:
        kind, change = found.unsure[0]
        told = f"it printed another {kind.name} than {_quoted(change.shown)}, which may vary"
        return Mismatch(told, f"<!-- guidegen: varies {kind.mark} -->")
    position = 0
    for line in filter(lambda line: line.text, lines):
        found = _search([line], text, position, to_the_end=False)
        if not found:
            return Mismatch(f"the output does not have the line that is shown: {_quoted(line.text)}")
        position = found.end
    return Mismatch("it printed lines that are not shown", f"show them, or put a line {GAP} in their place")


def shows_the_end(shown: str, printed: str, setting: Setting, typed: str) -> bool:
    """Whether the last printed line is a shown one, and is not only covered by a gap."""
    shown, printed = _comparable(shown, printed, typed)
    lines = [line for line in lines_of(shown, setting) if line.text]
    return bool(lines and _search(lines[-1:], plain(printed, setting), 0, to_the_end=True))


def _comparable(shown: str, printed: str, typed: str) -> tuple[str, str]:
    """Both, less what is no part of the answer."""
    printed = without_noise(printed, shown)
    if "+IGNORE_EXCEPTION_DETAIL" in typed:
        shown = re.sub(r"(?m)^(?:\w+\.)*(\w+)(?::.*)?\s*\Z", r"\1...", shown)
    if re.search(r"<(?:span style|font color)=", shown) and not _COLOUR.search(printed):
        shown = _COLOUR.sub("", shown).replace("&lt;", "<").replace("&gt;", ">").replace("&apos;", "'")
    if "╭" in shown and "╭" not in (flowed := _PANEL.sub(_words_of, shown)):
        shown, printed = flowed, _PANEL.sub(_words_of, printed)
    if "+ Exception Group Traceback" in shown:
        return _GROUP_FRAME.sub("", shown), _GROUP_FRAME.sub("", printed)
    if re.match(r"ls .*(?<!\S)-\w*l", typed):
        return _LISTED.sub(_mode_and_size, shown), _LISTED.sub(_mode_and_size, printed)
    return shown, printed


def _words_of(panel: re.Match[str]) -> str:
    """Rich draws a panel as wide as the terminal, and wraps its words to fit."""
    return " ".join(re.sub("[─│]", " ", f"{panel[1]} {panel[2]}").split())


def _mode_and_size(listed: re.Match[str]) -> str:
    mode, size = listed.groups("")
    return f"{mode} {size} " if mode.startswith("-") else f"{mode} "


def _quoted(text: str) -> str:
    return repr(text[:200].replace(_VARIED, GAP))


def _less_last_body(printed: str, shown: str) -> str:
    """A heading that ends an answer stands for the lines that are indented below it."""
    last = shown.rstrip().rpartition("\n")[2]
    head, heading, body = f"\n{printed}".rpartition(f"\n{last}\n")
    is_body = heading and last[:1].isalpha() and not re.search(r"(?m)^\S", body)
    return head + heading if is_body else printed


def _says_the_same(shown: str, printed: str, typed: str) -> bool:
    """The columns of `ls`, another process's id, JSON that the author indented, or a gap that spans lines."""
    if re.fullmatch(r"ls(?: +(?!-\w*[lrtS1])[^\s|;&]+)* *", typed):
        return sorted(shown.split()) == sorted(printed.split())
    if _PRINTS_AN_ID.fullmatch(typed.partition(" #")[0].strip()):
        return shown.strip().isdigit() and printed.strip().isdigit()
    if shown.lstrip()[:1] in ("{", "[") and _as_json(shown) and _as_json(shown) == _as_json(printed):
        return True
    if "+ELLIPSIS" in typed or re.search(r"[\[({,] ?\.\.\.[\])},]", shown.replace("[...]", "")):
        import doctest

        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        return doctest.OutputChecker().check_output(shown.strip(), printed.strip(), flags)
    return False


def _as_json(text: str) -> str:
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        return ""
