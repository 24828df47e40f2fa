"""Noise is not a regression."""

from datetime import UTC, datetime

import pytest

OLD, NEW = "1.9 large gpu", "1.10 large gpu"
MEMORY = "talk_1.10_large_gpu_compile_peak_memory"
SPEED = "{{ flag }}\", measure: {speed: {matches: '(\\d+)/s', unit: tokens/s, better: higher}}"


def peak(desk, plan, megabytes, age, steps="passed passed passed", **more):
    desk.record(plan, steps, age=age, compile={"metrics": {"peak_memory": megabytes * 1e6}, **more})


@pytest.mark.parametrize(
    ("was", "now", "compared"),
    [
        (0.1, 0.1, {"seconds", "cpu_seconds", "speed"}),
        (0.1, 0.8, {"cpu_seconds"}),
        (0.8, 0.1, {"cpu_seconds"}),
        (None, 0.1, {"cpu_seconds", "speed"}),
    ],
)
def test_a_figure_is_compared_only_where_the_hosts_load_cannot_explain_it(desk, was, now, compared):
    desk.edit("recipes/talk.yaml", '{{ flag }}"', SPEED)
    for plan, busy, figure in ((OLD, was, 10), (NEW, now, 90)):
        metrics = {"cpu_seconds": figure, "speed": figure}
        desk.record(plan, compile={"seconds": figure, "busy": busy, "metrics": metrics})
    assert {moved["name"] for moved in desk.answer()["changes"]["measurements"]} == compared


@pytest.mark.parametrize(
    ("old", "new", "blocks", "again"),
    [
        ([259], [343], False, True),
        ([259], [343, 340], True, False),
        ([259], [343, 262], False, False),
        ([259], [262, 343], False, False),
        ([340, 259], [343, 340], False, False),
        ([259], [343, 340, 262], False, False),
    ],
)
def test_a_noisy_measure_blocks_only_when_a_second_measurement_agrees(desk, old, new, blocks, again):
    for plan, figures in ((OLD, old), (NEW, new)):
        for index, figure in enumerate(figures):
            peak(desk, plan, figure, age=5 - index)
    assert list(desk.blockers()) == [MEMORY] * blocks
    short = desk.run("checklist --release 1.10").stdout
    assert ("1 figure to measure again" in short) is again
    assert ("--set target=gpu --max-download 17GB --fresh\n" in short) is (blocks or again)


@pytest.mark.parametrize(
    "repeat",
    [{"steps": "passed reused passed", "made_in": 0}, {"made_at": datetime(2020, 1, 1, tzinfo=UTC)}],
    ids=["reused", "bundled"],
)
def test_a_repeated_figure_neither_confirms_nor_clears(desk, repeat):
    peak(desk, OLD, 259, age=5)
    peak(desk, NEW, 343, age=4)
    peak(desk, NEW, 343, age=3, **repeat)
    assert not desk.blockers()
    peak(desk, NEW, 340, age=2)
    peak(desk, NEW, 340, age=1, **repeat)
    assert list(desk.blockers()) == [MEMORY]


def test_the_command_that_measures_again_makes_a_second_measurement(empty_desk):
    desk = empty_desk
    desk.write(
        "recipes/say.yaml",
        "format: 1\ntitle: Say\noptions: {release: {values: {'2': {vars: {n: 9}}, '1': {vars: {n: 1}}}}}\n"
        "steps: [{id: make, stage: compile, run: 'echo {{ n }} misses | tee out', outputs: out,\n"
        "         measure: {misses: {matches: '(\\d+) misses', unit: misses, better: lower}}}]",
    )
    desk.policy("budgets: [{measure: misses, worse_by: 10%, blocks: true}]")
    for _ in range(2):
        assert desk.run("verify").exit_code == 0
    answer = desk.answer("")
    [doubtful] = [moved for moved in answer["changes"]["measurements"] if moved["again"]]
    assert answer["ready"]
    assert desk.run(doubtful["command"]).exit_code == 0
    assert list(desk.blockers("")) == ["say_2_make_misses"]


def test_five_changes_lead_with_the_worst_and_tell_a_shared_one_once(desk):
    for plan in ("large gpu", "small gpu", "small cpu"):
        for release, size in (("1.9", 1e6), ("1.10", 2e6)):
            slight = {"metrics": {"output_bytes": 1e6 + size / 50, "cpu_seconds": (size / 1e5) ** 2}}
            grown = {"metrics": {"output_bytes": size}}
            desk.record(f"{release} {plan}", install=slight, compile=grown, ask=slight)
    changes = desk.run("checklist --release 1.10").stdout.partition("## Changes")[2].partition("\n## ")[0]
    first, *others = changes.split("\n- ")[1:]
    assert "`compile` went from 1 MB to 2 MB (+100%); **over its budget of 10%**. Likewise in 2 more" in first
    assert len(others) == 4


@pytest.mark.parametrize(("busy", "listed"), [(0.1, True), (0.8, False), (None, False)])
def test_half_as_much_processor_time_again_is_a_change_only_between_quiet_hosts(desk, busy, listed):
    desk.record(OLD, compile={"busy": 0.1, "metrics": {"cpu_seconds": 28}})
    desk.record(NEW, compile={"busy": busy, "metrics": {"cpu_seconds": 45}})
    assert bool(desk.answer()["changes"]["measurements"]) is listed


@pytest.mark.parametrize(("busy", "leads"), [(0.1, True), (None, False)])
def test_one_slow_sample_is_not_called_worse_and_leads_only_between_quiet_hosts(desk, busy, leads):
    desk.edit("recipes/talk.yaml", '{{ flag }}"', SPEED)
    for plan, speed in ((OLD, 53), (NEW, 35)):
        desk.record(plan, compile={"busy": busy, "metrics": {"speed": speed}})
    short, _, rest = desk.run("checklist --release 1.10 --all").stdout.partition("## Every change")
    assert ("35 tokens/s (-34%); may be noise" in short) is leads
    assert "35 tokens/s (-34%) | may be noise, measured once |" in rest


def test_the_whole_list_has_the_waivers_lines_of_every_blocker_over_its_budget(desk):
    peak(desk, OLD, 259, age=5)
    for age in (4, 3):
        peak(desk, NEW, 343, age=age)
    rest = desk.run("checklist --release 1.10 --all").stdout.partition("## Every blocker")[2]
    assert f'      - waives: "{MEMORY}"\n' in rest
