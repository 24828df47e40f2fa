"""What a line of a log is, judged by the forms that most tools share."""

import re
from typing import Literal

HEAD = 600
"""A line shows what it is within so many characters."""

Strength = Literal["strong", "weak"]

CUES = (
    *("error", "exception", "fatal", "critical", "assert", "panic"),
    *("fail", "cannot", "can't", "unable", "couldnot"),
    *(".c:", ".cc:", "<vm>:"),
)
"""Squeezed text, one piece of which is in every line that `strength` knows."""

FRAME_CUE = '",line'
FRAME = re.compile(r'[\s|]*+File "(?P<file>[^"]+)", line (?P<line>\d+)')
CHAINED = re.compile(
    r"\s*+(?:During handling of the above exception|(?P<direct>The above exception was the direct cause))"
)
HEADING = re.compile(r".{0,200}?Traceback \(most recent call last\)")
LISTING_CUE = "(mostrecentcalllast)"
LISTING = re.compile(r".{0,200}?Traceback \(most recent call last\)[\s─╮]*+$")
"""Heads a traceback of a notebook or of rich, whose frames are listings of code."""
RAISED = re.compile(r"\s*+(?:[\w<>]++\.)*+[A-Z]\w*+(?::\s|:?\s*$)")
"""After a traceback's frames, the exception need not be called an error."""
COMMAND = re.compile(r"\++ |\s*+(?:\([\w.-]++\) )?(?:\$|\[?[\w.-]++@[^$#]{1,200}+[$#]) ")
"""A prompt or a shell's trace, which parts one program's output from the next one's."""
ASIDE = re.compile(
    r"\s*+(?:Requirement already|Collecting|Downloading|Using cached|Successfully|Installing collected) "
    r"|\s*+(?:WARNING|DEPRECATION): |\S++ \w+Warning: |\s*+[\w.-]++(?:==| ++)\d[\w.+]*+\s*+$"
)
"""A warning, or a list of what is installed: what it names has no part in an error nearby."""


def _any_of(*patterns: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(patterns), flags)


_EXCEPTION = r"[\s|`]*+(?:[\w<>]++\.)*+(?:[A-Z_]\w*Error|[A-Z]?\w*Exception)(?:: +\S|:?\s*$)"
_DIAGNOSTIC = _any_of(
    r"(?::\d++|\)|<unknown>|lld): (?:fatal )?error: ",
    r"^LLVM ERROR: ",
    r"^error: (?:<?unknown[>:]|'\w+\.|\"[^\"]*+\":\d)",
)
_STRONG = _any_of(
    _EXCEPTION,
    r".{0,120}?[\]):] ++(?:\w++\.)*+[A-Z]\w*(?:Error|Exception): +\S",  # after a logger's prefix
    r"\s*+[\w./-]++: (?:fatal )?error: \S",
    r"\s*+\S++ ?: (?:fatal )?error [A-Z]++\d++: ",  # MSVC
    r"(?>.*?\bAssertion ).* failed|.{0,120}?\b(?:Assertion|Check|CHECK|ASSERT) (?:failed|FAILED)(?::| at)",
    r".{0,80}?\\?\"evalue\\?\": ",  # a notebook's file
    # A status that has nothing but its place and its code.
    r".{0,300}?(?:\.cc?|<vm>):\d++: (?:ABORTED|ALREADY_EXISTS|CANCELLED|DATA_LOSS|DEADLINE_EXCEEDED|INTERNAL"
    r"|FAILED_PRECONDITION|INCOMPATIBLE|INVALID_ARGUMENT|NOT_FOUND|OUT_OF_RANGE|PERMISSION_DENIED"
    r"|RESOURCE_EXHAUSTED|UNAVAILABLE|UNIMPLEMENTED|UNKNOWN)\s*+$",
)
# After "… error: ", these are a measurement or the absence of one.
_A_REASON = (
    r"(?![\d.e+-]++ ?%?\s*+(?:$|[(,])|-?\d++\.\d++\s|[<≈~\[(]++\s*+-?\d"
    r"|(?i:none|null|nan|inf|n/a|no error|success|ok|tensor)\b)\S"
)
_A_MEASURE = (
    r"(?i:max|maximum|min|mean|median|avg|average|abs|absolute|rel|relative|total|standard|squared?|rms"
    r"|expected|example|last|no|an?|the|this|any|on)\b"
)
_WEAK = _any_of(
    r"(?:\s*+|.{0,80}?(?:[\d\]):-]\s++|[\[|]\s*+))(?:ERROR|FATAL|CRITICAL)(?:[\]|]|[\s:]++(?!\d+$)\S)",
    r"[EF]\d{4} \d\d:|thread '.{0,80}' panicked at |.{0,80}? failed with (?:status|error|exit|code)",
    r".{0,80}?(?:\[(?:error|fatal|critical)\]|level=error\b)",
    r'.{0,80}?"(?:level|levelname|severity)": ?"(?i:error|fatal|critical)"',
    rf"\s*+(?i:(?:fatal )?error|fatal|panic)(?:\[\w+\])?: ++{_A_REASON}",
    # A library names itself, as in `rocBLAS error:`, `OMP: Error #15:` or `MIOpen(HIP): Error [Load]`.
    rf"\s*+(?:(?!{_A_MEASURE})[A-Za-z][\w.+/()-]*+:? ){{1,3}}(?i:error|fatal)"
    rf"(?:(?: [#(]?\d++\)?)? *+: ++(?=\S++ ++\S|\w*_)|(?<=: Error) (?=\[)){_A_REASON}",
    rf"\s*+(?:Error (?:while |when |in )?\w+ing\b[^:]*+|[\w.:]++(?:\(\))? failed)(?:: ++| with ){_A_REASON}",
    r"\s*+(?:==\d++== ?ERROR|CMake Error|Unhandled [Ee]xception|\[ *+FAILED *+\] |E: [A-Z]|\xd7 )",
    r"\s*+(?:Error! |!!! Exception |[\w.-]++: error \w+ing )",
    r"\s*+[\w./-]++: (?i:cannot|can't|could not|unable to|failed to) ",
    r"\s*+[\w.-]++ failed to \w++: ++\S",
    r"(?:[Ff]ailed to|Unable to|Could not|FAILED:?) ",
)
_PASSES_ON = _any_of(
    r"\b(?:compil\w+|command|\w*process|tool|export|build)\b.{0,40}\b(?:fail|exit)",
    r"\bfailed to (?:compile|run|execute)\b|\b(?:exit|return) ?(?:code|status)|error invoking|\bstderr\b",
    r"\bsee (?:the )?(?:\w+ )?(?:above|below|logs?)\b|(?>(?:error|exception): ).*\S:\s*+$",
    flags=re.IGNORECASE,
)
_RECOVERED = re.compile(r"(?i)fall(?:ing|s)? ?back|retrying|skipping|ignoring|continuing|using .* instead")
_RETRY = re.compile(r"Retrying in |Trying to resume|[Ww]ill retry")
_RETRY_NEXT = re.compile(r"\s*+(?:Retrying in |Trying to resume)|Warning: .*Will retry in ")

_SOURCE = _any_of(
    r"\s*+(?:%[\w#:.$-]++(?:, %|\s=)|\^|// )",  # MLIR
    r"\s*+\"?[a-z_]++\.[a-z_.]++(?:\"\(| [%@]| (?:public|private) )",
    r"\s*+(?:#|\++ |\$ |>>> |\([\w.-]++\) \S*[$#] |(?:raise|assert|except) )",  # shells and Python
    r"\s*+(?:\d++ +\| |[│|] +(?:❱ +)?\d+ |\d++\.\tProgram arguments|\S++ PASSED|\[ ++(?:RUN|OK) )",
    r"\s*+(?:-++> ++\d++ |\((?:gdb|lldb|Pdb)\) |(?:\* )?frame #\d)",  # notebooks and debuggers
    r"\s*+\d++\s++[^\s:]++: No such file or directory\.\s*+$",  # gdb lacks the source of a frame
)
_CALM = _any_of(
    r"(?:^|[\s\[|:\"])(?:INFO|DEBUG|TRACE|WARN|WARNING|NOTICE|DEPRECATION)(?:[\s\]|:\"]|$)",
    r"\[(?:info|debug|trace|warn|warning|notice)\]",
    r"level=(?:info|debug|warn)|\"level\": ?\"(?:info|debug|warn)",
    r"(?:^\s*|: )(?:[Ww]arning|[Nn]ote|remark): |[a-z]Warning: ",
    r"^[IW]\d{4} |: [IW] \S{1,200}:\d+\] ",  # glog
)
_QUOTED = re.compile(
    r"(?i)\b(?:prompts?|text|content|completion|response|answer|question|generated)(?: \d+)?[\"']?\s?[:=]"
    r"|^(?:data|user|assistant): "
)
_REPORT = _any_of(
    r"\s*+(?:\[?(?:ERROR|INFO|WARNING|DEBUG)[\]: ]|\[(?:error|info|warning|debug)\])",
    r"\s*+(?:Traceback \(|File \"|```|Error! |dpkg: |\$ |==\d++==)",
    r"(?:\w++\.)*+[A-Z]\w*(?:Error|Exception): ",
    r"(?:[A-Z]:\\[^:]*+|[^\s:]++)(?::\d++)++: (?:error|warning|note): ",
)
_RUN_TOGETHER = re.compile(r"(?>.{0,2000}?most recent call last\):).*(?<![A-Za-z])(?=[A-Z]\w{0,60}Error: )")
"""A traceback that lost its line ends in the paste, up to its exception."""
_RUN_ON = re.compile(r"(?<![\"'`=\[_A-Z])ERROR: (?=[A-Z\[ ])")
"""A logged error that begins far into a line was a line of its own, before the paste."""
SHORTEST_RUN = 80
_OWN_ERROR = re.compile(r"\s|\[|\S+: (?:error|warning|note): ")
_START = re.compile(r"\s*$|\s\s|\t|\S+:\d+:|[\w./-]+: |\[|At line:|make\[")


def strength(line: str) -> Strength | None:
    """How surely a line reports an error: an exception or a diagnostic is `strong`, a logged one `weak`."""
    head = line[:HEAD]
    found = _DIAGNOSTIC.search(line)
    if (found and not is_quiet(line, found.start())) or _run_together(line):
        return "strong"
    if _run_on(line, len(line)) is not None:
        return "weak"
    if _CALM.match(head):  # most lines of a server's log, so it pays to know them early
        return None
    if (found := _STRONG.match(head)) and not is_quiet(head, found.end()):
        # An exception that only says that another program failed tells less than that program's output.
        return "weak" if _PASSES_ON.search(head) else "strong"
    if (found := _WEAK.match(head)) and not is_quiet(head, found.end()) and not _RECOVERED.search(head):
        return "weak"
    return None


def error_column(line: str) -> int:
    """Where the error begins, after a location that can be of any length."""
    if found := _DIAGNOSTIC.search(line):
        return found.start()
    if traceback := _run_together(line):
        return traceback.end()
    return _run_on(line, len(line)) or 0


def _run_together(line: str) -> re.Match[str] | None:
    return _RUN_TOGETHER.match(line) if "call last):" in line else None


def _run_on(line: str, column: int) -> int | None:
    """Where, at or before `column`, an error begins that lost the line break before it."""
    found = _RUN_ON.search(line, SHORTEST_RUN) if "ERROR: " in line else None
    if found and found.start() <= column and not _QUOTED.search(line, 0, min(found.start(), HEAD)):
        return found.start()
    return None


def is_diagnostic(line: str) -> bool:
    """Whether a compiler or a linker wrote this error."""
    return bool(_DIAGNOSTIC.search(line))


def is_quiet(line: str, column: int) -> bool:
    """Whether what stands at `column` is only mentioned: in source, a warning, a note or a prompt."""
    if not _begins_quietly(line, column):
        return False
    # Where line breaks were lost, how a line begins says nothing of an error further on.
    traceback = _run_together(line)
    return _run_on(line, column) is None and not (traceback and traceback.end() <= column)


def _begins_quietly(line: str, column: int) -> bool:
    before = line[: min(column, HEAD)]
    if _SOURCE.match(line, 0, HEAD):
        return True
    found = _QUOTED.search(before) or _CALM.search(before)
    if not found:
        return False
    loud = _STRONG.match(before) or _WEAK.match(before) or _DIAGNOSTIC.search(before)
    if loud and loud.end() <= found.end():
        return False
    # A build tool logs its child's output as information, a compiler's errors included.
    is_passed_on = found.re is _CALM and not found[0].endswith(("ing: ", "ote: ", "remark: "))
    return not (is_passed_on and _DIAGNOSTIC.search(line, found.end(), HEAD))


def is_retried(line: str, following: str = "") -> bool:
    """Whether a program says that it tries again. If it gives up, it reports the error once more."""
    return bool(_RETRY.search(line[-HEAD:]) or _RETRY_NEXT.match(following, 0, HEAD))


def starts_report(line: str) -> bool:
    """Whether a line surely is no wrapped rest of the one before it."""
    return bool(_REPORT.match(line, 0, HEAD))


def starts_entry(line: str, is_awaited: bool = False) -> bool:
    """Whether a line probably is no wrapped rest of the one before it, which `is_awaited` if unfinished."""
    if _REPORT.match(line, 0, HEAD) or _SOURCE.match(line, 0, HEAD):
        return True
    return bool(_OWN_ERROR.match(line, 0, HEAD) if is_awaited else _START.match(line, 0, HEAD))


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t|"))
