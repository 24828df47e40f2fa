"""The first finding is the cause, in whichever form it was printed, and its advice fits that cause."""

import io
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from guidegen.findings.explain import explain
from guidegen.findings.rules import Rule

CAPTURED = Path(__file__).parent / "logs/captured"
forms = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("forms.py"))))


def test_a_fatal_line_comes_first_in_any_form(findings):
    for log, quoted in forms.FATAL:
        assert quoted in "".join(finding.message for finding in findings(log)[:1]), log


def test_a_log_has_its_own_tools_kinds_and_no_others(kinds):
    for log, expected in forms.KINDS:
        assert kinds(log) == expected, log


@pytest.mark.parametrize(
    "error",
    [
        *(f"curl: (22) The requested URL returned error: {status}" for status in (401, 403, 404, 429, 503)),
        "urllib.error.HTTPError: HTTP Error 404: Not Found",
        "requests.exceptions.HTTPError: 404 Client Error: Not Found for url: http://127.0.0.1:8000/generat",
        "requests.exceptions.HTTPError: 503 Server Error: Unavailable for url: http://localhost:8000/generate",
    ],
)
def test_a_refused_request_to_the_plans_server_is_no_download(kinds, error):
    assert kinds(error, "run") == ["request-failed"]
    assert kinds(error, "download") != ["request-failed"]


def test_measurements_tables_and_retries_raise_no_alarm(findings):
    for log in forms.HEALTHY:
        assert findings(log) == [], log


def test_the_same_words_get_the_advice_of_their_own_cause(findings):
    for log, wanted, unwanted in forms.ADVICE:
        advice = findings(log)[0].advice
        assert wanted in advice and unwanted not in advice, log


def test_another_programs_failure_gets_no_advice_about_the_stack(findings):
    for log in forms.FOREIGN:
        [finding] = findings(log)
        text = finding.meaning + finding.advice
        assert not re.search(r"(?i)shark|shortfin|iree|vmfb|mlir|llama|tokenizer|doctor", text), log


@pytest.mark.parametrize(
    ("log", "tool"),
    [(forms.library("pandas", "KeyError: 1"), "pandas"), ("rocFFT error: no plan fits", "rocFFT")],
)
def test_an_unknown_error_names_the_tool(findings, log, tool):
    assert findings(log)[0].details["tool"] == tool


@pytest.mark.parametrize(
    ("name", "advice"), [("hip-target-gone", "--iree-rocm-target"), ("new-flag", "--iree-hip-target")]
)
def test_the_compilers_suggestion_of_another_makers_flag_is_not_repeated(findings, name, advice):
    [finding] = findings((CAPTURED / f"{name}.log").read_bytes())
    assert advice in finding.advice
    assert "cuda" not in finding.model_dump_json()


@pytest.mark.parametrize("flag", ["--iree-hip-target", "--iree-cuda-target"])
def test_its_suggestion_for_a_misspelt_flag_is(findings, flag):
    log = f"iree-compile: Unknown command line argument '{flag}t'.\niree-compile: Did you mean '{flag}'?"
    assert findings(log)[0].details["suggestion"] == flag


def test_every_fix_has_a_link_and_does_not_start_with_guidegen(rules):
    for rule in (rule for rule in rules if rule.role != "harmless"):
        assert rule.links, rule.kind
        assert not any(fix.advice.startswith("Run `guidegen") for fix in (rule, *rule.cases)), rule.kind


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        ("jam", "Pull. See <https://example.org/>."),
        ("in the back\nin the tray\njam", "Open the tray. See <https://example.org/>."),
        ("in the tray\njam in the back", "Turn it round. See <https://example.org/back>."),
        ("in the tray\n" + "\n" * 50 + "jam", "Pull. See <https://example.org/>."),
    ],
)
def test_the_nearest_case_gives_the_advice(log, advice):
    cases = [
        {"title": "a", "when": "in the tray", "advice": "Open [the tray](trays.md#open)."},
        {
            "title": "b",
            "when": "in the back",
            "advice": "Turn it round.",
            "links": {"b": "https://example.org/back"},
        },
    ]
    words = {"title": "Jam", "example": "", "meaning": "Stuck.", "advice": "Pull."}
    rule = Rule(kind="jam", match="paper jam", links={"a": "https://example.org/"}, cases=cases, **words)
    [finding] = explain(io.BytesIO(log.replace("jam", "Paper jam").encode()), [rule])
    assert (finding.meaning, finding.advice) == ("Stuck.", advice)


def test_a_bare_exception_is_known_by_the_function_that_raised_it(kinds):
    def traceback(*functions):
        frames = "".join(f'  File "setup.py", line 24, in {name}\n    pick(n)\n' for name in functions)
        return f"Traceback (most recent call last):\n{frames}IndexError: list index out of range\n"

    assert kinds(traceback("main", "get_selected_devices")) == ["no-gpu"]
    assert kinds(traceback("get_selected_devices", "other")) == ["unknown-error"]
