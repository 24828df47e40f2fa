"""What a release has lost since the one before: plans, and measured ground."""

from textwrap import indent

import pytest

LARGE = "1.10 large gpu"
SMALL = "  - of: {model: small}"
REQUIRE = "require: [{when: {target: fast}}]\n"
DROPPED = ["talk_1.10_small_gpu", "talk_1.10_small_cpu"]
SIZE = "talk_1.10_large_gpu_compile_output_bytes"
SPEED = "run: ask, measure: {speed: {matches: '(\\d+)/s', unit: tokens/s, better: higher}}"


def waive(desk, name):
    desk.write(
        "signoffs.yaml",
        f"format: 1\nwaivers: [{{waives: {name}, release: '1.10', reason: r, owner: o,"
        " link: 'https://example.org', expires: 2999-01-01}]",
    )


def measured(desk, was, now, step="compile", **keys):
    """The new release is measured twice."""
    desk.record("1.9 large gpu", **{step: {"metrics": was}})
    for age in (1, 0):
        desk.record(LARGE, **{step: {"metrics": now}}, age=age, **keys)


@pytest.fixture
def dropping(desk):
    desk.edit("recipes/talk.yaml", SMALL, "  - of: {release: '1.9', model: small}")
    desk.record(LARGE)
    return desk


@pytest.mark.parametrize("arguments", ["", "--previous 1.10", "--pin engine==1.10"])
def test_a_dropped_plan_blocks_whatever_it_is_compared_with(dropping, arguments):
    blockers = dropping.blockers(f"--release 1.10 {arguments}")
    assert list(blockers) == DROPPED
    assert "1.9 offered it" in blockers[DROPPED[0]]


def test_the_policy_or_a_waiver_retires_a_plan_with_a_reason(dropping):
    dropping.policy(REQUIRE + "retired: [{release: '1.9', reason: Another release.}]")
    assert list(dropping.blockers()) == DROPPED
    dropping.policy(REQUIRE + "retired: [{release: '1.10', when: {target: cpu}, reason: Too slow.}]")
    assert list(dropping.blockers()) == DROPPED[:1]
    assert "retired: Too slow." in dropping.run("checklist --release 1.10 --all").stdout
    waive(dropping, DROPPED[0])
    assert not dropping.blockers()


def test_a_plan_that_was_deleted_from_every_release_blocks_by_its_record(desk):
    desk.record("1.9 small cpu")
    desk.record(LARGE)
    desk.edit("recipes/talk.yaml", SMALL, "")
    desk.edit("recipes/talk.yaml", "      small: {stands_for: large}\n", "")
    desk.edit("recipes/talk.yaml", "      cpu: {}\n", "")
    assert list(desk.blockers()) == ["talk_1.10_small_cpu"]


def test_a_new_option_drops_no_plan(desk):
    desk.record("1.9 small cpu")
    desk.edit("recipes/talk.yaml", "selections:", "  width: {values: {narrow: {}}}\nselections:")
    desk.record("1.10 large gpu narrow")
    assert not desk.blockers()


@pytest.mark.parametrize(
    ("name", "now", "blocks"),
    [
        ("output_bytes", 1.2e9, True),
        ("output_bytes", 1.09e9, False),
        ("output_bytes", 0.5e9, False),
        ("peak_memory", 1.3e9, True),
        ("peak_memory", 1.2e9, False),
        ("cpu_seconds", 4e9, False),
    ],
)
def test_by_default_sizes_and_memory_block_and_times_only_inform(desk, name, now, blocks):
    measured(desk, {name: 1e9}, {name: now})
    answer = desk.answer()
    [change] = answer["changes"]["measurements"]
    assert (change["name"], change["was"], change["now"], change["worse"]) == (name, 1e9, now, now > 1e9)
    assert answer["ready"] is not blocks


def test_a_size_that_is_over_its_budget_is_worded_and_can_be_waived(desk):
    measured(desk, {"output_bytes": 12e6}, {"output_bytes": 15e6})
    assert "12 MB to 15 MB (+25%) since 1.9, and its budget is 10%" in desk.blockers()[SIZE]
    whole = desk.run("checklist --release 1.10 --all").stdout
    assert "| compile | size | 12 MB to 15 MB (+25%) | **over" in whole
    [blocker] = desk.answer()["blockers"]
    assert indent(blocker["waive"], "    ") in desk.run("checklist --release 1.10").stdout
    desk.write("signoffs.yaml", blocker["waive"])
    assert desk.run("checklist --release 1.10").exit_code == 2
    for key, value in (("reason", "Agreed."), ("link", "https://example.org"), ("owner", "team")):
        desk.edit("signoffs.yaml", f"{key}:", f"{key}: {value}")
    assert not desk.blockers()


def test_the_last_budget_that_fits_decides_and_leaves_the_other_defaults(desk):
    measured(desk, {"output_bytes": 12e6}, {"output_bytes": 15e6})
    budgets = REQUIRE + "budgets:\n- {measure: seconds, worse_by: 1%}\n"
    desk.policy(budgets)
    assert SIZE in desk.blockers()
    budgets += "- {measure: output_bytes, worse_by: 30%}\n"
    desk.policy(budgets + "- {measure: output_bytes, worse_by: 1%, step: install}")
    assert not desk.blockers()
    desk.policy(budgets + "- {measure: output_bytes, worse_by: 1%, when: {model: large}}")
    assert SIZE in desk.blockers()


@pytest.mark.parametrize(
    ("now", "keys", "ready"), [(50, "", True), (50, "blocks: true", False), (200, "blocks: true", True)]
)
def test_a_step_s_own_measure_blocks_only_if_asked_to_and_only_when_worse(desk, now, keys, ready):
    desk.edit("recipes/talk.yaml", "run: ask", SPEED)
    desk.policy(REQUIRE + f"budgets: [{{measure: speed, worse_by: 20%, {keys}}}]")
    measured(desk, {"speed": 100}, {"speed": now}, "ask")
    assert desk.answer()["ready"] is ready
    assert f"100 tokens/s to {now} tokens/s" in desk.run("checklist --release 1.10").stdout


def test_noise_is_no_change(desk):
    measured(desk, {"peak_memory": 4e6, "cpu_seconds": 0.1}, {"peak_memory": 9e6, "cpu_seconds": 0.4})
    answer = desk.answer()
    assert (answer["ready"], answer["changes"]["measurements"]) == (True, [])


def test_another_kind_of_host_is_not_compared(desk):
    other = desk.server.model_copy(update={"architecture": "aarch64"})
    measured(desk, {"output_bytes": 1e6}, {"output_bytes": 9e6}, host=other)
    assert desk.answer()["changes"]["figures"] == 0


def test_another_processor_is_compared_in_size_and_not_in_time(desk):
    other = desk.server.model_copy(update={"processor": "A slower one"})
    measured(
        desk, {"output_bytes": 1e6, "cpu_seconds": 10}, {"output_bytes": 9e6, "cpu_seconds": 90}, host=other
    )
    assert [moved["id"] for moved in desk.answer()["changes"]["measurements"]] == [SIZE]


@pytest.mark.parametrize(
    ("was", "note", "compared"), [(True, "2", True), (True, "{{ flag }}", False), (False, "2", False)]
)
def test_a_rehearsal_is_compared_only_with_one_of_the_same_depth(desk, was, note, compared):
    desk.edit(
        "recipes/talk.yaml",
        "outputs: .venv",
        f"outputs: .venv, rehearse: {{run: blank, note: '{note} layers'}}",
    )
    steps, sizes = "rehearsed passed passed", ({"metrics": {"output_bytes": size}} for size in (1e6, 9e6))
    desk.record("1.9 large gpu", steps if was else "passed passed passed", rehearsal=was, compile=next(sizes))
    desk.record(LARGE, steps, rehearsal=True, compile=next(sizes))
    assert ("talk_1.10_large_gpu_rehearsal_compile_output_bytes" in desk.blockers()) is compared


@pytest.mark.parametrize(
    ("policy", "fault"),
    [
        ("budgets: [{measure: peak_memroy, worse_by: 5%}]", "did you mean 'peak_memory'?"),
        ("budgets: [{measure: seconds, worse_by: 5%, step: compil}]", "did you mean 'compile'?"),
        ("budgets: [{measure: seconds, worse_by: 5}]", "'5' is not a percentage"),
        ("retired: [{release: '1.11', reason: r}]", "there is no release '1.11'"),
        ("retired: [{release: '1.10', reason: ' '}]", "can't be empty"),
    ],
)
def test_a_fault_in_a_budget_or_a_retirement_is_named(desk, policy, fault):
    desk.policy(policy)
    result = desk.run("checklist")
    assert (result.exit_code, fault in result.stderr) == (2, True), result.stderr
