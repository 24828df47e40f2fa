import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guidegen.shell.secrets import Credentials, Redactor, hidden, spellings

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


# All made up, and put together here so that no scanner takes this file for a leak.
RANDOM = "QwErTyUiOp0123456789AsDfGhJkLzXcVbNm"
COMMIT = "23a5956c0ffee0123456789abcdef0123456789a"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("the token {} has no access", f"hf_{RANDOM}"),
        ("remote: {}.", f"ghp_{RANDOM}"),
        ("key '{}'", f"sk-ant-api03-{RANDOM}"),
        ("id {}", "AKIA" + RANDOM[:16].upper()),
        ("cookie={};", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("> Authorization: Bearer {}\n> Accept: */*", "abc123"),
        ("{{'authorization': 'Basic {}'}}", "bWU6d29yZA=="),
        ("x-api-key: {}", RANDOM),
        ("Command 'hf auth login --token {} --quiet' failed", RANDOM),
        ("403 for url: /v1/models?key={}", RANDOM),
        ("> Cookie: lang=en; session={}", RANDOM),
        ("+ curl -u me:{} /a", RANDOM),
        ("machine a login me password {}", RANDOM),
        ('{{"access_token":"{}","expires":3}}', COMMIT),
        ("GET /lab?token={}&a=1", COMMIT),
        ("DB_PASSWORD={}\nDB_USER=me", "open,sesame"),
        ("postgres://me:{}@db.test/a", "p@ss"),
        ("https://{}@git.test/a.git", COMMIT),
        ("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----", f"{RANDOM}\n{RANDOM}"),
    ],
)
def test_what_has_the_shape_of_a_secret_is_hidden(text, secret):
    assert hidden(text.format(secret)) == text.format("***")


@pytest.mark.parametrize(
    "text",
    [
        f"commit {COMMIT}; sha256:{COMMIT}{COMMIT[:24]}; cache key: {COMMIT}",
        f"git+https://git.test/a.git@{COMMIT} ssh://git@git.test:22/a http://127.0.0.1:80/a@b",
        "hf_hub_download_with_a_long_name_of_many_words task-0123456789abcdef0123456789abcdef",
        "BOS_TOKEN=begin_of_text --max-tokens 1000000000000000000 --tokenizer meta-llama/Llama-3-8B-Instruct",
        "authorization: token expired. Authorization: Bearer $HF_TOKEN",
        'MAX_TOKENS=100000000 EOS_TOKEN=<|end_of_text|> {"token": "Paris", "tokens": 12345678901234567}',
        "token = tokenizer.convert_ids_to_tokens(ids[0]); 123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_ordinary_output_stays(text):
    assert hidden(text) == text


def test_a_token_is_hidden_where_an_endless_line_is_cut():
    redactor, line = Redactor(set()), f"{'. ' * 5000}hf_{RANDOM} end".encode()
    assert (redactor.feed(line[:-20]) + redactor.feed(line[-20:], flush=True)).endswith(b". *** end")


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("DB_PASSWORD", "hunter2", "hunter2"),
        ("STRIPE_KEY", RANDOM, RANDOM),
        ("LICENCE", RANDOM, RANDOM),
        ("DATABASE_URL", "postgres://me:hunter2@db.test/a", "hunter2"),
        ("COMMIT", COMMIT, None),
        ("MODEL", "meta-llama/Llama-3.1-8B-Instruct", None),
        ("SORT_KEY", "created_at", None),
        ("USE_TOKEN", "true", None),
        ("EOS_TOKEN", "endoftext", None),
        ("PAD_TOKEN", "<|endoftext|>", None),
        ("TOKENIZER_DIR", RANDOM, None),
        ("APP_CREDENTIALS", __file__, None),
        ("POSTGRES_PASSWORD", "postgres", None),
    ],
)
def test_a_variable_holds_a_secret_by_its_name_and_its_value(name, value, secret):
    credentials = Credentials(needed=("LICENCE", "COMMIT", "MODEL"), public="psql -U postgres")
    assert list(credentials.among([(name, value)])) == [secret] * bool(secret)


@pytest.mark.parametrize("before", ["", "a:", "me:", "you:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_secret_is_hidden_in_base64(before, encode):
    secret = "???>>>~~~ a secret"
    left = hidden(encode(f"{before}{secret}\n".encode()).decode(), spellings([secret]))
    assert len(left) <= len(before) * 2 + len("***") + 6


def test_an_undeclared_secret_reaches_nothing_that_is_written_or_shown(lab, monkeypatch):
    given = {
        "SERVICE_TOKEN": "by-its-name",
        "LICENCE": RANDOM.lower(),
        "DB": "db://me:in-an-address@db.test",
        "LONG": "declared" * 10,
    }
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    lab.write("shaped", f"hf_{RANDOM}")
    lab.write("computed", "made-by-a-step")
    lab.write("login", "export OTHER_TOKEN=from-a-sourced-file")
    settings = lab.write("settings.env", "LONG='held-by-a-child'\n")
    say = 'echo "error: $SERVICE_TOKEN $LICENCE ${DB#*//} $(cat "$LAB/shaped")"; echo "$LONG" | base64'
    lab.recipe(
        {"run": f"{say}; touch out", "outputs": ["out"], "expect": {"contains": "hf_Qw"}},
        {"run": 'MY_TOKEN=$(cat "$LAB/computed"); echo "$MY_TOKEN"; touch more', "outputs": ["more"]},
        'source "$LAB/login"; echo "$OTHER_TOKEN"; copy=$(cat "$LAB/shaped")',
        {"run": f"""sh -c '. {settings}; echo "$LONG"'; {say}; false""", "needs": {"env": "LICENCE"}},
        secrets=["LONG"],
    )
    commands = (["verify", "--junit", "junit.xml"], ["status"], ["render"], ["report", "demo", "-o", "bug"])
    shown = "".join(lab.cli(*command).output for command in commands)
    files = [lab.root / "junit.xml", lab.root / "bug/report.md", *lab.root.glob("docs/**/*.md")]
    everything = shown + lab.written().decode() + "".join(file.read_text() for file in files)
    assert "error: *** *** me:***@db.test ***" in shown
    parts = ["by-its-name", "in-an-address", "made-by-a-step", "from-a-sourced-file", "held-by-a-child"]
    encoded = base64.b64encode(b"declared" * 2).decode()[:16]
    assert not [part for part in (*parts, RANDOM, RANDOM.lower(), encoded) if part in everything]


def test_a_reason_that_quotes_a_variable_shows_no_secret(lab, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "by-its-name")
    lab.recipe({"run": "true", "inputs": ["$SERVICE_TOKEN.txt"]})
    shown = lab.cli("verify").output
    assert "***.txt" in shown
    assert "by-its-name" not in shown


def test_a_question_about_an_answer_quotes_no_piece_of_a_secret(lab, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", f"key {COMMIT}")
    lab.write("guide.md", f"```console\n$ printenv SERVICE_TOKEN\nkey {COMMIT[::-1]}\n```\n")
    ran = lab.cli("verify", "guide.md")
    assert ran.exit_code == 1
    assert COMMIT not in ran.output + lab.written().decode()


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_explain_quotes_no_token_of_the_log(lab, options):
    log = lab.write("a.log", f"ValueError: the token hf_{RANDOM} is refused\n")
    assert "the token *** is refused" in lab.cli("explain", log, *options).stdout
