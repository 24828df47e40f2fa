import json

import PIL.Image
import pytest

from guidegen.checks import expect
from guidegen.checks.answers import degeneracy

REPLY = """echo '{"replies": [{"text": "Paris is the capital.", "n": 3, "ok": true, "v": "3.10"}]}'"""


@pytest.mark.parametrize(
    ("commands", "holds", "fails"),
    [
        ("echo out; echo err >&2", {"contains": ["out", "err"]}, {"contains": ["out", "other"]}),
        ("echo early; seq 50000", {"contains": "early"}, {"not_contains": "early"}),
        ("echo fine", {"not_contains": "nan"}, {"not_contains": ["nan", "fine"]}),
        ("seq 3", {"matches": "^1$.*^3$"}, {"matches": "^3$.*^1$"}),
        (
            REPLY,
            {"json": {"path": "replies[0].n", "equals": 3}},
            {"json": {"path": "replies[0].ok", "equals": 1}},
        ),
        (REPLY, {"json": {"path": "replies.0.v", "equals": "3.10"}}, {"json": {"path": "replies[1]"}}),
        (
            REPLY,
            {"json": {"path": "replies[0].text", "contains": "Paris", "not_degenerate": True}},
            {"json": {"path": "replies[0].text", "contains": "replies"}},
        ),
        (r"printf '\033[1m3\033[0m passed'", {"contains": "3 passed"}, {"not_contains": "3 passed"}),
        (r"printf '200 OK\r\nx\r\n'", {"matches": "OK$"}, {"contains": "\r"}),
        (r"printf 'is: OK\ris: WRONG\n'", {"contains": "is: WRONG"}, {"contains": "OK"}),
        (r"printf 'OK\n'; sleep 0.05; printf '\033[ANO\n'", {"contains": "NO"}, {"contains": "OK"}),
        ("set -x; : Paris; echo 42", {"not_contains": "Paris"}, {"contains": "Paris"}),
        ("bash -exc ': Paris; echo 42'", {"not_contains": "Paris"}, {"contains": "Paris"}),
        ("echo '+ added'", {"contains": "+ added"}, {"not_contains": "added"}),
        (
            f"echo 10% >&2; {REPLY}",
            {"json": {"path": "replies[0].n"}, "contains": "10%"},
            {"json": {"path": "replies[0].n"}, "not_contains": "10%"},
        ),
        (f"{REPLY} >&2", {"contains": "Paris"}, {"json": {"path": "replies"}}),
        ("echo '!!!!'", {"contains": "!"}, {"not_degenerate": True}),
        ("echo '<html>'", {"contains": "html"}, {"json": {"path": "a"}}),
    ],
)
def test_each_check_can_hold_and_can_fail(lab, commands, holds, fails):
    lab.recipe({"run": commands, "expect": holds}, {"run": commands, "expect": fails})
    result = lab.verify()
    assert (result["statuses"], result["kinds"][0]) == (["passed", "failed"], "expectation-failed")


@pytest.mark.parametrize(
    ("value", "check", "passes"),
    [
        ("null", {"not_degenerate": True}, False),
        ("null", {"not_contains": "sorry"}, False),
        ("null", {"equals": "null"}, True),
        ("NaN", {"not_degenerate": True}, False),
        ("[1.5, -Infinity]", {"matches": "1"}, False),
        ("false", {"not_degenerate": True}, False),
        ('{"error": "no Paris"}', {"contains": "Paris"}, False),
        ('[{"error": "no Paris"}]', {"matches": "Paris"}, False),
        ('["Paris", 3]', {"contains": "Paris", "not_degenerate": True}, True),
    ],
)
def test_what_stands_in_an_answer_s_place_is_no_answer(lab, value, check, passes):
    lab.recipe({"run": f"""echo '{{"text": {value}}}'""", "expect": {"json": {"path": "text", **check}}})
    assert lab.verify()["status"] == ("passed" if passes else "failed")


def recorded_step(lab, **step):
    lab.recipe(step)
    assert lab.verify()["status"] == "passed"
    [record] = lab.root.glob("evidence/*.json")
    return json.loads(record.read_bytes())["steps"][0]


@pytest.mark.parametrize(
    ("commands", "check", "excerpt"),
    [
        ("echo answer 42; seq 20", {"matches": r"answer \d+"}, "answer 42\n…\n17\n18\n19\n20"),
        ("seq 20", {"contains": "19"}, "15\n16\n17\n18\n19\n20"),
        ("""echo '{"a": 1}'; seq 20 >&2""", {"json": {"path": "a"}}, '{"a": 1}'),
    ],
)
def test_the_excerpt_has_the_answer_that_was_checked(lab, commands, check, excerpt):
    assert recorded_step(lab, run=commands, expect=check)["excerpt"] == excerpt


def test_a_measure_is_the_last_match_and_one_that_is_missing_is_noted(lab):
    patterns = {"time": r"took (\S+) s", "rate": r"[\d,.]+ tokens/s", "absent": r"size (\d+)", "word": "took"}
    step = recorded_step(
        lab,
        run=r"printf 'took 9 s\ntook \033[1m1.5e-1\033[0m s, 1,200.5 tokens/s\nwarning: -x is deprecated\n'",
        measure={name: {"matches": pattern, "better": "lower"} for name, pattern in patterns.items()},
    )
    assert {name: step["metrics"].get(name) for name in patterns} == {
        "time": 0.15,
        "rate": 1200.5,
        "absent": None,
        "word": None,
    }
    assert step["notices"] == [
        "No figure for 'absent' is in the output.",
        "No figure for 'word' is in the output.",
        "warning: -x is deprecated",
    ]


def test_an_earlier_step_s_output_does_not_count(lab):
    lab.recipe("echo hello", {"run": "true", "expect": {"contains": "hello"}})
    assert lab.verify()["statuses"] == ["passed", "failed"]


def test_output_that_comes_just_after_the_commands_counts(lab):
    lab.recipe({"run": "echo ERROR > >(sleep 0.1; cat)", "expect": {"not_contains": "ERROR"}})
    assert lab.verify()["status"] == "failed"


def test_a_search_that_would_never_end_fails_the_step(lab, monkeypatch):
    monkeypatch.setattr(expect, "SEARCH_SECONDS", 0.2)
    lab.recipe({"run": "echo " + "a" * 60 + "b", "expect": {"matches": "(a|aa)+$"}})
    assert lab.verify()["kinds"] == ["timeout"]


def test_long_output_is_searched_whole_with_no_false_anchor(lab, monkeypatch):
    monkeypatch.setattr(expect, "WINDOW", 10)
    text = "echo " + "x" * 17 + "needle" + "y" * 40
    lab.recipe(
        {"run": text, "expect": {"contains": "needle", "matches": "xneedley"}},
        {"run": text, "expect": {"matches": "^y|x$|n$|nee$"}},
    )
    assert lab.verify()["statuses"] == ["passed", "failed"]


@pytest.mark.parametrize(
    "text",
    ["", " \n", "the the the the the", "Paris" + "!" * 40, "aaaaaaaaaaaa", "I am. " * 9, "a\ufffd\ufffd b"],
)
def test_degenerate_text_is_seen(text):
    assert degeneracy(text)


TIMINGS = "".join(f"layer {n} took {n * 37 % 101} ms and {n * 91 % 997} MB\n" for n in range(300))


@pytest.mark.parametrize("answer", ["again " * 40, "again " * 3000, "!" * 1500])
def test_degenerate_text_is_seen_among_sound_lines(answer):
    assert degeneracy(TIMINGS + "=" * 80) is None
    assert degeneracy(f"{answer}\n{TIMINGS}")
    assert degeneracy(f"{TIMINGS}{answer}\n{TIMINGS}")


@pytest.mark.parametrize(
    "text", ["Paris", "4", "80 120 208 37", "It is very, very, very good.", "巴黎是法国的首都。"]
)
def test_sound_text_is_not_degenerate(text):
    assert degeneracy(text) is None


@pytest.mark.parametrize(
    ("name", "width", "reason"),
    [
        ("good", 256, ""),
        ("good", 512, "not 512x256"),
        ("flat", 256, "flat"),
        ("cut", 256, "not an image"),
        ("clear", 256, "transparent"),
        ("ink", 256, ""),
    ],
)
def test_an_image_must_be_whole_of_the_right_size_and_not_blank(lab, name, width, reason):
    PIL.Image.radial_gradient("L").save(lab.root / "good.png")
    PIL.Image.new("RGB", (256, 256), "red").save(lab.root / "flat.png")
    gradient, black = PIL.Image.radial_gradient("L"), PIL.Image.new("L", (256, 256))
    PIL.Image.merge("LA", [gradient, black]).save(lab.root / "clear.png")
    PIL.Image.merge("LA", [black, gradient]).save(lab.root / "ink.png")
    lab.write("cut.png", (lab.root / "good.png").read_bytes()[:900])
    lab.recipe(
        {"run": f'cp "$LAB/{name}.png" out.png', "expect": {"image": {"file": "out.png", "width": width}}}
    )
    result = lab.verify()
    assert result["status"] == ("failed" if reason else "passed")
    assert reason in result["reason"]


def test_an_image_counts_only_for_a_step_that_wrote_it(lab):
    draw, check = "echo P2 2 1 255 0 255 > out.pgm", {"image": {"file": "out.pgm"}}
    lab.recipe(draw, {"run": draw, "expect": check}, {"run": "true", "expect": check})
    assert lab.verify()["statuses"] == ["passed", "passed", "failed"]
