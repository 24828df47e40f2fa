from datetime import UTC, datetime

import pytest

from guidegen.checks.correction import corrected
from guidegen.checks.transcript import compare
from guidegen.checks.varying import Setting

NOW = datetime.now(UTC)
SETTING = Setting(NOW, ("/cache/runs/1/plan",), "date(2020, 1, 1); echo 2.0.0 minutes", (r"job \w+",))
TRACEBACK = 'Traceback (most recent call last):\n  File "{}", line 1, in <module>\n    f()\n'


def verdict(shown, printed, typed=""):
    mismatch = compare(shown, printed, SETTING, typed)
    return "right" if not mismatch else "question" if mismatch.remedy else "wrong"


@pytest.mark.parametrize(
    ("shown", "printed"),
    [
        ("a\n...\nc\n...", "a\nb\nc\nd"),
        ("...\na", "a\nb\na"),
        ("[1] 4242\na\n^C", "a"),
        (".../runs/.../venv", "/cache/runs/1/venv"),
        ("a   b", "a\nb"),
        ("took ... s\n… end", "took 3 s\nthe end"),
        ("<map object at 0x7f3b5c1d2e90>", "<map object at 0xffff8a2c>"),
        ("<map object at 0x...>, 0.31 s", "<map object at 0x7f3b5c1d2e90>, 0.05 s"),
        ("Built in 12 ms", "Built in 1.2 s"),
        ("real 0m0.012s", "real 0m1.500s"),
        ("elapsed: 0.5", "elapsed: 0.25"),
        ("Started server process [4242]", "Started server process [17]"),
        ("best of 5: 1.21 usec per loop", "best of 5: 912 nsec per loop"),
        ("<Thread(a, started 140735234523456)>", "<Thread(a, started 139912345678912)>"),
        ("12 it/s, 3.1 MB/s", "9 it/s, 800 kB/s"),
        ('<span style="color: green;">INFO</span>: up', "INFO: up"),
        ("[main (root-commit) 1a2b3c4] One", "[main (root-commit) 9081726] One"),
        ("in /home/you/demo/.git/", "in /cache/runs/1/plan/demo/.git/"),
        ("{'a', 'b'}", "{'b', 'a'}"),
        ("job one is done", "job two is done"),
        ('{\n  "a": 1\n}', '{"a":1}'),
        ("[1, 2, ...]", "[1,\n 2,\n 3]"),
        ("ok", "Using CPython 3.12\nCreating virtual environment at: .venv\nInstalled 1 package in 2ms\nok"),
        ("Usage", "Usage\n  tool NAME"),
        ("ok", "a.py:1: DeprecationWarning: old\n  f()\nok"),
        (TRACEBACK.format("<stdin>") + "KeyError: 'a'", TRACEBACK.format("guide.md") + "KeyError: 'a'"),
        ("JSONDecodeError: bad", TRACEBACK.format("guide.md") + "json.decoder.JSONDecodeError: bad"),
    ],
)
def test_what_a_reader_would_take_for_the_same_is_right(shown, printed):
    assert verdict(shown, printed) == "right"


@pytest.mark.parametrize(
    ("shown", "form"),
    [
        ("2023-04-05 10:11:12,345 INFO up", "%Y-%m-%d %H:%M:%S,001 INFO up"),
        ("Tue Mar  5 09:00:01 CET 2024", "%a %b %d %H:%M:%S UTC %Y"),
        ("[05/Mar/2024 09:00:01] GET", "[%d/%b/%Y %H:%M:%S] GET"),
        ("10:11:12,345 [4242] up", "%H:%M:%S,001 [17] up"),
    ],
)
def test_the_time_of_the_run_is_right_for_any_shown_time(shown, form):
    assert verdict(shown, NOW.strftime(form)) == "right"


@pytest.mark.parametrize(
    ("shown", "printed"),
    [
        ("a", "a b"),
        ("a\na", "a"),
        ("b\na", "a\nb"),
        ("...\n3\n...", "13"),
        ("ab...ba", "aba"),
        ("one ... ok", "one ... FAIL\ntwo ... ok"),
        ("timeout: 30 s", "timeout: 60 s"),
        ("time limit: 30 s", "time limit: 60 s"),
        ("12.0 m/s", "10.0 m/s"),
        ("2.50 minutes", "1.50 minutes"),
        ("KeyError", "IndexError: 1"),
        ("3 passed in 0.12s", "2 passed in 0.12s"),
        ("2020-02-28", "2020-02-29"),
        ("0xdeadbeef", "0xdeadbeee"),
        ("version 1.0.0", "version 2.0.0"),
        ("{'a', 'b'}", "{'a', 'c'}"),
        ('{"a": 1}', '{"a": true}'),
        ("0.25", "0.5"),
        (TRACEBACK.format("a") + "KeyError: 'a'", TRACEBACK.format("a") + "KeyError: 'b'"),
    ],
)
def test_another_answer_is_wrong(shown, printed):
    assert verdict(shown, printed) == "wrong"


@pytest.mark.parametrize(
    ("shown", "printed"),
    [
        ("a", "a\nb"),
        ("a", "b\na"),
        ("a:\n  b: 1", "a:\n  b: 1\n  c: 2"),
        ("Python 3.9.1", "Python 3.11.7"),
        ("expires 2021-01-01", "expires 2099-01-01"),
    ],
)
def test_more_lines_and_what_may_vary_are_a_question(shown, printed):
    assert verdict(shown, printed) == "question"


def test_what_was_typed_can_say_how_to_compare():
    assert verdict("a c\nb d", "a\nb\nc\nd", "ls") == "right" != verdict("b a", "a\nb", "ls -t")
    assert verdict("12", "345", "os.getpid()") == "right" != verdict("12", "345", "os.getpid() > 0 and 345")
    shown = "total 8\n-rw-r--r--@ 1 ann staff 3 Mar  5 10:00 a"
    listed = "total 4\n-rw-rw-r-- 1 me me {} Dec 30 2020 a".format
    assert verdict(shown, listed(3), "ls -l") == "right" != verdict(shown, listed(0), "ls -l")
    assert verdict("KeyError: a", "KeyError: b", "f()  # doctest: +IGNORE_EXCEPTION_DETAIL") == "right"


@pytest.mark.parametrize(
    ("shown", "printed", "right"),
    [
        ("took 0.12 s\n3", "took 0.99 s\n4", "took 0.12 s\n4"),
        ("...\nsum: 3\n...", "a\nb\nsum: 4\nc", "...\nsum: 4\n..."),
        ("a\nb\nc", "a\nc\nd", "a\nc\nd"),
        ("b", "a\n\nb", "a\nb"),
    ],
)
def test_a_correction_keeps_gaps_and_lines_that_match(shown, printed, right):
    assert "\n".join(line for lines in corrected(shown, printed, SETTING) for line in lines) == right
