"""What `status` and the end of `verify` say, and what `check` says of plans that are not offered."""

import json
import re
import shlex

LONG = "a-model-with-a-rather-long-name"
MODELS = {"model": {"values": {f"{LONG}-{letter}": {} for letter in "abc"}}}
BUILD = {"id": "build", "stage": "install", "run": "touch built", "outputs": ["built"]}


def test_a_line_for_each_plan_a_reason_for_the_failure_and_totals_last(lab):
    lab.recipe(
        {"run": "echo {{ model }}", "expect": {"not_contains": "name-b"}},
        {"run": "true", "needs": {"env": "NOT_SET"}, "when": {"model": f"{LONG}-c"}},
        name="a-long-recipe",
        options=MODELS,
    )
    ended = lab.cli("verify").stdout.split("\n\n")[-2:]
    for table, totals in (ended, lab.cli("status").stdout.split("\n\n")):
        lines = table.split("\n")
        assert [line.split()[0] for line in lines if line[0] != " "] == ["passed", "failed", "partial"]
        assert max(map(len, lines)) <= 100
        assert ("name-b" in lines[2], "NOT_SET" in table) == (True, False)
        assert totals.endswith("1 passed, 1 failed, 1 partial\n")
    assert "NOT_SET" in lab.cli("status", "--details").stdout


def test_a_skipped_plan_says_why_within_the_width_of_a_terminal(lab):
    lab.recipe({"run": "true", "needs": {"env": "A_VARIABLE_THAT_IS_NOT_SET"}}, name=LONG, options=MODELS)
    for command in ("verify", "status"):
        said = lab.cli(command, "--set", f"model={LONG}-a").stdout.rpartition("skipped: ")[2]
        assert "A_VARIABLE_THAT_IS_NOT_SET" in said
        assert max(map(len, said.splitlines())) <= 100


def test_stale_plans_name_the_step_and_their_shared_build_is_counted_once(lab):
    lab.recipe(BUILD, {"id": "ask", "run": "echo {{ model }}"}, options=MODELS)
    lab.cli("verify", "--set", f"model={LONG}-a", "--set", f"model={LONG}-b")
    for path in (lab.root / "evidence").iterdir():
        record = json.loads(path.read_text())
        record["steps"][0] |= {"seconds": 600, "made_in": 600}
        record["steps"][1]["seconds"] = 60
        path.write_text(json.dumps(record))
    lab.recipe(BUILD, {"id": "ask", "run": "echo -n {{ model }}"}, options=MODELS)
    said = lab.cli("status").stdout
    assert said.count("('ask' changed)") == 2
    assert "To run: 3 plans, in about 13 min (3 if earlier builds are reused)." in said


def test_the_command_that_status_offers_runs_just_what_it_counted(lab):
    lab.recipe("echo {{ model }}", options=MODELS)
    chosen = ["demo", "--set", f"model={LONG}-b", "--evidence", "other records"]
    [offered] = re.findall(r"To run: 1 plan.*\n  guidegen (.+)", lab.cli("status", *chosen).stdout)
    assert lab.cli(*shlex.split(offered)).stdout.endswith("\n1 passed\n")
    assert "To run" not in lab.cli("status", *chosen).stdout


def test_a_pass_is_as_old_as_the_install_that_it_reused(lab):
    lab.recipe(BUILD, "true")
    assert "passed: demo\n" in lab.cli("verify").stdout
    [entry] = (lab.work / "results").glob("*.json")
    stored = json.loads(entry.read_text())
    stored["result"]["made_at"] = "2020-02-03T04:05:00Z"
    entry.write_text(json.dumps(stored))
    assert "passed: demo: as of 2020-02-03 04:05 UTC, when 'build' ran" in lab.cli("verify").stdout
    assert "(2020-02-03)" in lab.cli("status").stdout


def test_check_names_a_shared_value_that_no_recipe_offers(lab):
    lab.write("recipes/shared/models.yaml", "format: 1\nvalues:\n  one: {}\n  two: {}\n  added: {}\n")
    for name in ("one", "two"):
        options, rows = {"model": {"shared": "models"}}, [{"of": {"model": name}}]
        lab.recipe("true", name=name, options=options, selections=rows)
    for named in ([], ["one"]):
        ran = lab.cli("check", "--strict", *named)
        [warning] = ran.stderr.splitlines()
        assert (ran.exit_code, "models.yaml:5:3: warning: no plan has model=added" in warning) == (1, True)
    assert "'selections'" in lab.cli("script", "one", "--set", "model=added").stderr


def test_check_names_the_plans_that_a_moved_tag_takes_away(lab):
    def recipe(**releases):
        values = {name: {"tags": tags} for name, tags in releases.items()}
        options = {"release": {"values": values}, "model": {"values": {name: {} for name in "sabcd"}}}
        rows = [{"of": {"model": "s"}}, {"of": {"release": "newest", "model": list("abcd")}}]
        lab.recipe("true", options=options, selections=rows)

    recipe(old=["newest"])
    lab.cli("verify")
    recipe(new=["newest"], old=[])
    ran = lab.cli("check", "--strict")
    assert ran.exit_code == 1
    assert re.findall(r"no row lists 'release=old model=(\w)' any more", ran.stderr) == list("abcd")
    recipe(new=["newest"])  # a release that is taken out whole is no slip
    assert lab.cli("check", "--strict").exit_code == 0
