"""What the commands show on a terminal, which is narrower than many of their messages."""

import re
import sys

import click
import pexpect
import pytest

LONG = "a-model-with-a-rather-long-name"
WANTED = "an answer that goes on for a good many words " * 2


def on_a_terminal(*arguments):
    command = ["-m", "guidegen", *arguments]
    with pexpect.spawn(sys.executable, command, dimensions=(24, 70), encoding="utf-8") as terminal:
        terminal.expect(pexpect.EOF, timeout=None)
    # The line of the running step is drawn over, up to the code that erases it.
    lines = (line.rpartition("\x1b[2K")[2] for line in terminal.before.split("\r\n"))
    return [click.unstyle(line).strip("\r") for line in lines]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("check", f"warning: no plan has model={LONG}-b; list it in a row"),
        ("verify", f"model={LONG}-a: step 's1' failed: the output does not contain '{WANTED}'"),
        ("audit", f"there is no program {LONG}"),
        ("script", "that value exists, but no row of 'selections' lists it"),
    ],
)
def test_a_message_is_broken_between_words_to_fit(lab, command, words):
    lab.recipe(
        {"run": "echo no", "expect": {"contains": WANTED}},
        {"run": LONG, "needs": {"gpu": "gfx000"}},
        options={"model": {"values": {f"{LONG}-a": {}, f"{LONG}-b": {}}}},
        selections=[{"of": {"model": f"{LONG}-a"}}],
    )
    lines = on_a_terminal(command, *(["demo", f"--set=model={LONG}-b"] if command == "script" else []))
    assert words in " ".join(" ".join(lines).split())
    assert [line for line in lines if len(line) > 70 and "/" not in line] == []
    assert [line for line in lines if re.search(r"\.yaml:\d+:\d+: .{70}", line)] == []


def test_output_and_a_command_to_copy_stay_on_one_line(lab):
    lab.recipe(f"echo {WANTED}; false")
    lines = on_a_terminal("verify")
    assert f"    | {WANTED.strip()}" in lines
    assert any(re.search(r"bash --rcfile \S+shell\.rc$", line) for line in lines)
