"""Text that may differ from run to run: times, dates, process ids, addresses and the run's own folders."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from guidegen.bash.patterns import pattern


@dataclass(frozen=True)
class Setting:
    """What the run knows, by which to tell text that varies from a wrong answer."""

    started: datetime
    folders: tuple[str, ...] = ()
    """The run's own, where a reader has others."""
    code: str = ""
    """What the guide itself spells out does not vary."""
    varies: tuple[str, ...] = ()
    """The author's patterns."""


@dataclass(frozen=True)
class Variation:
    shown: str
    printed: str
    line: str
    """The shown line."""


@dataclass(frozen=True)
class Kind:
    name: str
    form: str
    is_sure: Callable[[Variation, Setting], bool]
    """Whether the change is surely one between two runs."""
    mark: str = ""
    """If it is not, this pattern would settle the question. With none, it is a wrong answer."""

    def may_vary(self, change: Variation, setting: Setting) -> bool:
        year = _YEAR.search(change.printed) if self.name == "time" else None
        return bool(self.mark) and (year[0] if year else change.printed) not in setting.code


_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_DATE = (
    r"\d{4}[-/]\d\d[-/]\d\d|\d\d?/\d\d?/\d\d(?:\d\d)?|datetime\.date(?:time)?\([\d, ]+"
    r"|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?"
    rf"(?:\d\d?[ /-]{_MONTH}[ /-]\d{{4}}|{_MONTH} \d\d?\b(?:,? \d{{4}})?)"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[A-Z]{2,3}T|[+-]\d\d:?\d\d)\b)?"
_TIME = rf"(?:{_DATE})(?:(?:,? |[T:_]){_CLOCK}(?: \d{{4}}(?: [+-]\d{{4}})?)?)?|{_CLOCK}"
_UNIT = r"(?:[nuµμm]?s|(?:milli|micro|nano|[nuµm])?sec(?:ond)?s?|min(?:ute)?s?)"
_YEAR = pattern(r"(?<![\d.,+-])\d{4}\b")
_HAS_DATE = pattern(_DATE)
_MEASURED = pattern(
    r"(?i)\b(?:took|taken|(?:ed|done|built|ready|ran|tests?) (?:\S+ ){0,3}(?:in|after)|elapsed|duration"
    r"|time(?! ?(?:limit|out))|latency|ago|eta|per loop)\b|\(\d+ ?m?s\)"
)
_READS_A_CLOCK = pattern(r"time\(\)|perf_counter|monotonic|timeit|now\(|\$\(date|SECONDS|random|RANDOM")


def _moments(setting: Setting) -> Iterator[datetime]:
    """Each minute of the run, here and in UTC."""
    moment, end = setting.started, datetime.now(UTC) + timedelta(minutes=1)
    while moment <= end:
        yield from (moment.astimezone(UTC), moment.astimezone())
        moment += timedelta(minutes=1)


def _is_now(change: Variation, setting: Setting) -> bool:
    """A date that was worked out, and is not today's, is an answer like any other."""
    numbers = [int(number) for number in re.findall(r"\d+", change.printed)]
    if date := _HAS_DATE.match(change.printed):
        year, numbers = _YEAR.search(change.printed), numbers[: len(re.findall(r"\d+", date[0]))][:3]
        return any(
            now.day in numbers
            and (now.month in numbers or f"{now:%b}" in date[0])
            and (not year or int(year[0]) == now.year)
            for now in _moments(setting)
        )
    is_stopwatch = re.match(r"00:0|0:0.*\.", change.printed)
    hour, minute = numbers[:2]
    return bool(is_stopwatch) or any(
        (now.hour % 12, now.minute) == (hour % 12, minute) for now in _moments(setting)
    )


def _is_epoch(change: Variation, setting: Setting) -> bool:
    return 0 <= int(change.printed[:10]) - int(setting.started.timestamp()) < 24 * 3600


def _is_measured(change: Variation, setting: Setting) -> bool:
    """`timeout: 30 s` is a setting, and `took 30 s` a measurement."""
    if _MEASURED.search(change.line):
        return True
    if re.search(r"(?i)time ?out|limit|interval|delay", change.line):
        return False
    unit = change.printed.lstrip("0123456789. ")
    is_worked_out = len(unit) > 2 and unit in setting.code and not _READS_A_CLOCK.search(setting.code)
    return not is_worked_out and bool(re.search(r"\.\d\d", change.shown + change.printed))


def _is_throughput(change: Variation, setting: Setting) -> bool:
    """A speed in metres is an answer."""
    return not re.search(r"[\d ](?:[kcm]?m|ft|mi|rad|deg|k?g|m?[lL])/s", change.shown)


def _is_random(change: Variation, setting: Setting) -> bool:
    is_given = change.printed in setting.code or "UUID(" in setting.code
    return not is_given or bool(re.search(r"uuid[147]|uuidgen", setting.code))


def _is_own_folder(change: Variation, setting: Setting) -> bool:
    """What lies below that folder must be the same."""
    for folder in sorted(setting.folders, key=len, reverse=True):
        if change.printed.startswith(folder):
            below = re.sub(r"^/own\.\w+/venv|/python3\.\d+(?=/)", "", change.printed.removeprefix(folder))
            return re.sub(r"/python3\.\d+(?=/)", "", change.shown).endswith(below)
    made_up = r"/tmp\.?\w{6,}"
    return re.sub(f".*{made_up}", "\0", change.shown) == re.sub(f".*{made_up}", "\0", change.printed)


def _has_same_members(change: Variation, setting: Setting) -> bool:
    return sorted(change.shown[1:-1].split(", ")) == sorted(change.printed[1:-1].split(", "))


def _line_has(words: str) -> Callable[[Variation, Setting], bool]:
    return lambda change, _: bool(
        re.search(words.format(re.escape(change.shown)), change.line, re.IGNORECASE)
    )


def _always(change: Variation, setting: Setting) -> bool:
    return True


def _never(change: Variation, setting: Setting) -> bool:
    return False


_HEX = "[0-9a-fA-F]"
KINDS = (
    Kind("path", r"(?<![\w/.:<])(?:~|/[\w.-]+)(?:/[\w.@+-]*)+", _is_own_folder, r"(?<!\w)/\S+"),
    Kind("set", r"\{'[^{}:\n]*'\}", _has_same_members),
    Kind("id", rf"{_HEX}{{8}}-{_HEX}{{4}}-[147]{_HEX}{{3}}-{_HEX}{{4}}-{_HEX}{{12}}", _is_random),
    Kind("address", rf"0x{_HEX}{{5,16}}", _line_has(r"(?:\bat |addr|0x(?=7f|55|56|0000|\w{{9}}))")),
    Kind("port", r"(?:127\.0\.0\.1|localhost)(?::|', )(?:3[3-9]|[4-6]\d)\d{3}", _always),
    Kind("time", _TIME, _is_now, r"\d[\d:/.-]{4,}"),
    Kind("epoch", r"1[4-9]\d{8}(?:\d{3}){0,3}(?!\d)(?:\.\d+)?", _is_epoch),
    Kind("thread", r"\d{10,15}\b", _line_has(r"Thread\b.*\b(?:started|stopped|daemon) {}")),
    Kind("rate", r"\d+(?:\.\d+)? ?(?:[A-Za-z]{1,8}/s(?:ec)?|s/it)\b", _is_throughput),
    Kind("duration", rf"(?:\d+m ?)?\d+(?:\.\d+)?(?:e-\d+)? ?{_UNIT}\b", _is_measured),
    Kind("version", r"\d+\.\d+\.\d+(?:[a-z.+]+\d+)?", _never, r"\d+\.\d+\.\d+"),
    Kind(
        "hash",
        r"(?=\d*[a-f])(?:[0-9a-f]{40}|[0-9a-f]{7,12})\b",
        _line_has(r"^\[.* {}\] |^commit "),
        r"\b[0-9a-f]{7,40}\b",
    ),
    Kind("timing", r"\d+\.\d+(?:e-\d+)?", _line_has(r"\b(?:took|elapsed|duration|time)\W+(?:\w+\W+)?{}")),
    Kind(
        "process",
        r"\d{1,7}\b",
        _line_has(
            r"(?:\b|_)(?:p?pid|process(?: id)?|thread id)\b\W+(?:is )?{0}\b"
            r"|\w\[{0}\]:|\[{0}\] \[|:\d\d\S* \[{0}\]"
        ),
    ),
)
_ANY = pattern(r"(?<![\w.])(?:" + "|".join(f"(?P<{kind.name}>{kind.form})" for kind in KINDS) + ")")
_BY_NAME = {kind.name: kind for kind in KINDS}
# Every number has one of these forms, so the shown line alone decides whether it is of that kind.
_BY_THE_LINE = ("timing", "process")


def expression(text: str, line: str, setting: Setting, found: list[tuple[Kind, str]]) -> str:
    """A regular expression for a piece of a shown line. It has a group for each entry added to `found`."""
    parts, position = [], 0
    for match in _ANY.finditer(text):
        kind = _BY_NAME[match.lastgroup or ""]
        if kind.name in _BY_THE_LINE and not kind.is_sure(Variation(match[0], "", line), setting):
            continue
        form = "[0-9a-f]{7,40}" if kind.name == "hash" else kind.form  # a hash may chance to have no letter
        parts += [literal(text[position : match.start()]), f"(?:{literal(match[0])}|({form}))"]
        found.append((kind, match[0]))
        position = match.end()
    return "".join([*parts, literal(text[position:])])


def literal(text: str) -> str:
    """A shown line may be printed as several, since `ls` makes columns only on a terminal."""
    return r"[ \n]".join(map(re.escape, text.split(" ")))
