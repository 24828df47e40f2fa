"""Whole logs give their root cause, however they were saved or pasted."""

import csv
import textwrap
from pathlib import Path

import click
import pytest

CASES = [
    pytest.param(table.parent / row["file"], row["kind"], row["substring"], id=row["file"])
    for table in sorted(Path(__file__).parent.glob("logs/*/expected.tsv"))
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
]


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def cut(width):
    return by_line(lambda line: "\n".join(line[at : at + width] for at in range(0, len(line), width)))


def in_report(text):
    return (
        f"### What happened?\n\nI get an error, and it fails every time:\n\n```\n{text}```\n\n### Version\n"
    )


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "a stray byte": lambda text: b"caf\xe9\n" + text.encode(),
    "colours": lambda text: text.replace("error", "\x1b[1;31merror\x1b[0m"),
    "colours without their escape byte": by_line(lambda line: f"[31m{line}[0m"),
    "github": by_line("2026-03-02T10:15:00.1234567Z {}".format),
    "gh run view": by_line("Test (3.11)\tRun tests\t2026-03-02T10:15:00.1234567Z {}".format),
    "jenkins": by_line("[2026-03-02T10:15:00.123Z] {}".format),
    "docker build": by_line("#12 41.07 {}".format),
    "docker compose": by_line("server-1  | {}".format),
    "pytest": by_line("E   {}".format),
    "quotation": by_line("> {}".format),
    "indented": by_line("    {}".format),
    "bug report": in_report,
    "after a progress bar": lambda text: " 10%|#  |\r 90%|## |\r" + text,
    "after a line of a megabyte": lambda text: "%0 = dense<" + "0A" * 500_000 + ">\n" + text,
}
WRAPPINGS = {
    "80 columns": cut(80),
    "120 columns": cut(120),
    "by words": by_line(lambda line: textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False)),
}


@pytest.mark.parametrize(("path", "kind", "substring"), CASES)
def test_a_log_gives_its_one_cause(findings, path, kind, substring):
    found = findings(path.read_bytes())
    assert [finding.kind for finding in found] == ([] if kind == "none" else [kind])
    assert all(substring in f.message and f.meaning and f.advice for f in found)


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_log_changes_no_finding(findings, form):
    for case in CASES[:: 16 if "megabyte" in form else 3]:
        text = case.values[0].read_text()
        expected = [(f.kind, f.message, f.count) for f in findings(text)]
        assert [(f.kind, f.message, f.count) for f in findings(FORMS[form](text))] == expected, case.id


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_wrapped_log_gives_the_same_cause(findings, wrapping):
    for case in CASES:
        path, kind, substring = case.values
        found = findings(WRAPPINGS[wrapping](click.unstyle(path.read_text())))
        assert [finding.kind for finding in found] == ([] if kind == "none" else [kind]), case.id
        assert all(substring.replace(" ", "") in f.message.replace(" ", "") for f in found), case.id
