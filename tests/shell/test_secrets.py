import pytest
from hypothesis import given
from hypothesis import strategies as st

from guidegen.shell.secrets import Redactor

TOKEN = "hf_0123456789abcdef"
ab = st.text("abc", max_size=6).map(str.encode)


@given(st.sets(ab.filter(bool), min_size=1, max_size=3), st.lists(ab, max_size=12))
def test_a_secret_is_hidden_however_its_bytes_are_split_and_nothing_else_is(secrets, pieces):
    redactor = Redactor(secrets)
    written = b"".join(map(redactor.feed, pieces)) + redactor.feed(b"", flush=True)
    whole = b"".join(pieces)
    covered = {
        i + n for s in secrets for i in range(len(whole)) if whole.startswith(s, i) for n in range(len(s))
    }
    assert written.replace(b"*", b"") == bytes(byte for i, byte in enumerate(whole) if i not in covered)


def test_a_secret_split_over_two_writes_reaches_no_log_record_or_screen(lab, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    lab.recipe(
        {"serve": 'echo "up $TOKEN"; sleep 600', "ready": {"log": "up"}},
        'export HEADER="Bearer $TOKEN"; set -x',
        'set +x; printf "error: %s" "${TOKEN:0:7}"; sleep 0.2; echo "${TOKEN:7} refused"; false',
        secrets=["TOKEN"],
    )
    shown = lab.cli("verify").output
    assert "error: *** refused" in shown
    assert TOKEN not in shown
    assert TOKEN.encode() not in lab.written()


SET = 'TOKEN=$(cat "$LAB/token"); echo "got $TOKEN"'


@pytest.mark.parametrize(
    "steps",
    [
        [SET],
        [SET + "; unset TOKEN"],
        [{"run": SET + "; false", "outputs": ["out"]}],
        [{"serve": SET + "; sleep 600", "ready": {"log": "got"}}],
        ["trap : EXIT", SET + "; false"],
        [{"run": 'source "$LAB/login"; echo "got $TOKEN"; false', "outputs": ["out"]}],
        ['login() { . "$LAB/login"; }', '(login; echo "got $TOKEN"; false)'],
        ["""TOKEN=$(cat "$LAB/token") sh -c 'echo "got $TOKEN"'"""],
        ["""env TOKEN="$(cat "$LAB/token")" sh -c 'echo "got $TOKEN"; false'"""],
        ['echo "got $(cat "$LAB/token")" | grep --color=always hf_', 'set -x; source "$LAB/login"'],
    ],
)
def test_a_secret_that_a_step_sets_is_hidden_too(lab, steps):
    lab.write("token", TOKEN)
    lab.write("login", f"TOKEN={TOKEN}")
    lab.recipe(*steps, secrets=["TOKEN"])
    lab.verify()
    assert b"got ***" in lab.written()
    assert TOKEN.encode() not in lab.written()


def test_a_coloured_secret_is_hidden(lab, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    lab.recipe('echo "got $TOKEN" | grep --color=always 345; false', secrets=["TOKEN"])
    assert "| got ***" in lab.cli("verify").output
    assert b"6789abcdef" not in lab.written()


def test_watching_for_secrets_changes_nothing_that_a_step_sees_and_logs_no_trace(lab):
    lab.recipe(
        'other=$(echo cba | rev); TOKEN=made-up; mkdir sub; cd "$_"; test "${PWD##*/}" = sub',
        'false | true || test "${PIPESTATUS[*]}" = "1 0"; [[ $- != *x* ]]',
        secrets=["TOKEN"],
    )
    assert lab.verify()["status"] == "passed"
    assert b"other=abc" not in lab.written()


def test_a_step_that_sets_a_secret_fails_like_any_other(lab):
    lab.recipe("set +e; TOKEN=made-up; false", secrets=["TOKEN"])
    assert lab.verify()["status"] == "failed"


def test_checks_see_what_the_log_hides(lab, monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    say = 'echo "token $TOKEN"'
    lab.recipe(
        {"run": say, "expect": {"matches": "token hf_"}},
        {"run": say, "expect": {"not_contains": "token hf_"}},
        secrets=["TOKEN"],
    )
    assert lab.verify()["statuses"] == ["passed", "failed"]
    assert TOKEN.encode() not in lab.written()
