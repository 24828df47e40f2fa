"""`guidegen gpu`, and `collect`. A run is on the shipped mock of HIP, or on a GPU that is only named."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from guidegen.host.model import Gpu
from guidegen.host.probe import probe
from guidegen.project import shipped_recipes

FACTS = "format: 1\nmembers: {thing: {}}\nprograms: [bash]\n"
TARGET = {"target": {"values": {"card": {"mock": "mock-gpu", "needs": {"run": {"gpu": "gfx942"}}}}}}
BUILD = {"stage": "compile", "run": "echo built > model", "outputs": ["model"]}
ALLOCATE = """python3 -c '
import ctypes as c
hip, at = c.CDLL("libamdhip64.so"), c.c_void_p()
assert hip.hipInit(0) == hip.hipMalloc(c.byref(at), c.c_size_t(1 << 20)) == 0'"""
WAIT = 'echo "said $((6 * 7)) in $PWD"; touch "$LAB/waiting"; test -e "$LAB/go" || sleep 600'

ROOT = Path(__file__).parents[2]

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@pytest.fixture
def lab(lab):
    shutil.copytree(shipped_recipes() / "shared/mock-gpu", "recipes/shared/mock-gpu")
    lab.write("recipes/shared/doctor.yaml", FACTS)
    return lab


@pytest.fixture
def lend(monkeypatch):
    def lend(architecture="gfx942", **changes):
        vendor = "amd" if architecture.startswith("gfx") else "nvidia"
        gpus = (Gpu(vendor=vendor, product="Made up", architecture=architecture, memory=10**9, index="96"),)
        monkeypatch.setattr(
            "guidegen.cli.lend.probe", lambda work: probe(work).model_copy(update={"gpus": gpus, **changes})
        )

    return lend


def sent():
    return json.loads(Path("gpu-results.json").read_bytes())


def ran():
    return [(record["recipe"], record["kind"], record["status"]) for record in sent()["records"]]


@pytest.fixture
def bootstrap(lab):
    """The real script and session. This Python stands for the two that they would install."""
    for name in ("bootstrap", "noxfile.py", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    lab.write(".nox/bootstrap/bin/python", f'#!/bin/sh\nexec {sys.executable} "$@"\n').chmod(0o755)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["./bootstrap", "-s", "gpu", "--no-venv", "--no-install", "--", "--mock"]
    return lambda: subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    )


@needs_cc
def test_from_bootstrap_to_the_evidence_on_the_mock_with_a_stop_between(lab, bootstrap):
    lab.recipe(BUILD, ALLOCATE, name="a", options=TARGET)
    lab.recipe(BUILD | {"run": "echo other > model"}, WAIT, name="b", options=TARGET)
    with bootstrap() as process:
        lab.wait_for(lambda: Path("waiting").exists() or process.poll() is not None)
        os.killpg(process.pid, signal.SIGINT)
        assert "gpu-results.json" in process.communicate()[0]
    assert (process.returncode != 0, lab.running()) == (True, [])
    assert ran() == [("a", "rehearsal", "passed")]
    stopped = sent()["stopped"]
    assert stopped.startswith("b target=card: step 's2'")
    log = sent()["logs"][stopped]
    assert ("said 42" in log, str(lab.work) in log) == (True, False)
    assert (lab.cli("gpu", "--mock", "--check").exit_code, sent()["stopped"]) == (0, stopped)

    lab.write("go", "")
    with bootstrap() as process:
        said = process.communicate()[0]
    assert (process.returncode, "reused  s1" in said, sent()["stopped"]) == (0, True, ""), said
    assert [recipe for recipe, _, _ in ran()] == ["a", "b"]
    assert not Path("evidence").exists()

    assert "Added 2 of its 2" in lab.cli("collect", "gpu-results.json").stdout
    assert "Added 0 of its 2" in lab.cli("collect", "gpu-results.json").stdout
    a, b = lab.results("status")
    assert [(result["status"], result["rehearsal"]["gpu"]) for result in (a, b)] == [
        ("unverified", "mock")
    ] * 2
    assert a["rehearsal"]["steps"][1]["metrics"]["gpu_memory"] >= 1 << 20


def test_bootstrap_exits_as_the_command_does(lab, bootstrap):
    lab.recipe("true", options=TARGET)
    lab.write("recipes/shared/doctor.yaml", FACTS.replace("bash", "absent"))
    with bootstrap() as process:
        assert "absent is not on PATH" in process.communicate()[0]
    assert process.returncode == 3


def test_the_cheapest_goes_first_and_what_needs_a_token_is_rehearsed_or_left_out(lab, lend):
    gated = BUILD | {"needs": {"env": "TOKEN"}}
    for name in "ab":
        lab.recipe(BUILD | {"run": f"echo {name} > model"}, "true", name=name, options=TARGET)
    lab.cli("verify")
    [path] = Path("evidence").glob("a_*.json")
    record = json.loads(path.read_bytes())
    record["steps"][0] |= {"seconds": 500, "busy": 0}
    path.write_text(json.dumps(record))
    lab.recipe(
        gated | {"rehearse": {"run": "touch model", "note": "Blank"}}, "true", name="c", options=TARGET
    )
    lab.recipe(gated, "true", name="d", options=TARGET)
    lab.recipe("true", name="for-the-processor")
    lend()
    assert lab.cli("gpu").exit_code == 0
    assert ran() == [("b", "run", "passed"), ("a", "run", "passed"), ("c", "rehearsal", "passed")]
    lab.cli("collect", "gpu-results.json")
    assert [result["status"] for result in lab.results("status", "a", "b")] == ["passed", "passed"]


@pytest.mark.parametrize(
    "took", [{"seconds": 700, "busy": 0}, {"seconds": 5000, "busy": 0.9, "metrics": {"cpu_seconds": 700}}]
)
def test_a_plan_that_took_longer_than_the_whole_time_goes_last(lab, lend, took):
    stand_in = {"values": {"small": {"stands_for": "large"}, "large": {}}}
    build = BUILD | {"run": "echo {{ model }} > model"}
    lab.recipe(build, "true", options=TARGET | {"model": stand_in}, selections=[{"of": {}}])
    lab.cli("verify")
    [path] = Path("evidence").glob("*small*.json")
    record = json.loads(path.read_bytes())
    record["steps"][0] |= took
    path.write_text(json.dumps(record))
    lend()
    for minutes, order in {20: ["small", "large"], 10: ["large", "small"]}.items():
        assert re.findall(r"model=(\w+)", lab.cli("gpu", "--check", f"--minutes={minutes}").stdout) == order


def test_an_nvidia_gpu_runs_its_own_plans_in_both_parts(lab, lend):
    cuda = {"target": {"values": {"cuda": {"needs": {"run": {"gpu": "sm_80"}}}}}}
    use = {"stage": "run", "carry": ["model"], "run": 'grep built model; test "$CUDA_VISIBLE_DEVICES"'}
    lab.recipe(BUILD, use, name="for-nvidia", options=cuda)
    lab.recipe("true", name="for-amd", options=TARGET)
    lend("sm_90")
    assert (lab.cli("gpu").exit_code, ran()) == (0, [("for-nvidia", "run", "passed")])


def test_the_time_runs_out_in_a_step_and_never_in_an_install(lab, lend):
    lab.recipe({"stage": "install", "run": "sleep 0.3"}, WAIT, options=TARGET)
    lend()
    assert lab.cli("gpu", "--minutes=0.001").exit_code == 0
    assert (ran(), "step 's2'" in sent()["stopped"], lab.running()) == ([], True, [])


def test_a_failure_comes_back_with_its_log_and_is_not_met_twice(lab, lend, monkeypatch):
    monkeypatch.setenv("KEY", "a-secret-of-the-lender")
    broken = {"stage": "compile", "run": "echo early $((6 * 7)) $KEY $LAB; seq 100; false"}
    for name in "ab":
        lab.recipe(broken, f"echo {name}", name=name, options=TARGET, secrets=["KEY"])
    lend()
    assert lab.cli("gpu").exit_code == lab.cli("collect", "gpu-results.json").exit_code == 1
    assert ran() == [("a", "run", "failed")]
    text = Path("gpu-results.json").read_text()
    assert ("early 42" in text, "a-secret" in text, str(lab.root) in text) == (True, False, False)


def test_all_that_is_wrong_is_told_at_once_and_nothing_is_run(lab, lend, monkeypatch):
    lab.recipe(BUILD | {"needs": {"disk": "1GB"}}, "true", options=TARGET)
    lab.write("recipes/shared/doctor.yaml", FACTS.replace("bash", "absent") + 'python: ">=3.11"\n')
    monkeypatch.setattr("guidegen.shell.landlock.version", lambda: -1)
    lend(python="3.10.12", disk=5)
    told = lab.cli("gpu")
    kinds = ["unsupported-python", "missing-program", "disk-full", "no-landlock"]
    assert (told.exit_code, [finding["kind"] for finding in sent()["findings"]]) == (3, kinds)
    assert "`guidegen gpu --unconfined`" in told.stdout
    assert not (lab.work / "runs").exists()


def test_the_disk_must_hold_what_all_the_steps_leave(lab, lend):
    install = {"stage": "install", "run": "true", "needs": {"disk": "6GB", "download": "3GB"}}
    download = {"stage": "download", "run": "true", "needs": {"disk": "10GB", "download": "9GB"}}
    lab.recipe(install, download, BUILD | {"needs": {"disk": "10GB"}}, "true", options=TARGET)
    lend(disk=25 * 10**9)
    assert "the first plan needs 29 GB" in lab.cli("gpu", "--minutes=60").stdout


@pytest.mark.parametrize(("version", "advice"), [("3.11.0rc1", "uv venv"), ("3.11.9", "python3.11 -m venv")])
def test_only_a_python_that_would_do_is_advised(lab, lend, monkeypatch, version, advice):
    lab.recipe("true", options=TARGET)
    lab.write("recipes/shared/doctor.yaml", FACTS + 'python: ">=3.11,<3.12"\n')
    lab.write("bin/python3.11", f"#!/bin/sh\necho Python {version}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(lab.root / "bin"), prepend=":")
    lend(python="3.10.12")
    assert advice in " ".join(lab.cli("gpu").stdout.split())


def test_a_python3_that_can_make_no_environment_is_told(lab, lend, monkeypatch):
    lab.recipe("true", options=TARGET)
    lab.write("bin/python3", '#!/bin/sh\ntest "$1" = --version && echo Python 3.11.2\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(lab.root / "bin"), prepend=":")
    lend()
    assert "sudo apt install python3.11-venv" in lab.cli("gpu").stdout


@pytest.mark.parametrize(("changes", "kind"), [({"gpus": ()}, "gpu-unavailable"), ({}, "no-plan")])
def test_with_no_gpu_that_a_plan_is_for_the_mock_is_not_offered(lab, lend, changes, kind):
    lab.recipe("true", options=TARGET)
    lend("gfx1030", **changes)
    assert lab.cli("gpu").exit_code == 3
    assert ([finding["kind"] for finding in sent()["findings"]], ran()) == ([kind], [])


def test_another_vendors_stray_library_is_told_only_where_none_loads(lab, lend):
    lab.recipe("true", options=TARGET)
    lab.write("lib/libstray.so.5", "")
    lend(gpus=())
    stray = {"pci_vendor": "1", "advice": "A", "library": "libstray.so", "library_folders": "lib"}
    for other, told in {"libabsent.so": True, "libc.so.6": False}.items():
        drivers = {"amd": stray, "nvidia": {"pci_vendor": "2", "advice": "B", "library": other}}
        lab.write("recipes/shared/doctor.yaml", f"{FACTS}drivers: {json.dumps(drivers)}\n")
        assert ("libstray.so.5" in lab.cli("gpu").stdout) is told


def test_a_changed_cut_off_or_foreign_file_is_refused_and_kept(lab, lend):
    lab.recipe("true", options=TARGET)
    lend()
    lab.cli("gpu")
    whole = Path("gpu-results.json").read_text()
    for cause, text in {
        "has changed": whole.replace("Made up", "MI300X"),
        "cut off": whole[:-9],
        "not what": "{}",
    }.items():
        lab.write("gpu-results.json", text)
        for told in (lab.cli("collect", "gpu-results.json"), lab.cli("gpu")):
            assert (told.exit_code, cause in told.stderr) == (2, True)
        assert Path("gpu-results.json").read_text() == text
    assert not Path("evidence").exists()


@pytest.mark.parametrize(
    ("before", "advice"),
    [
        ("sys.version_info = (3, 10, 12)", "uv venv --seed --python 3.11"),
        ('sys.modules["ensurepip"] = None', f"sudo apt install python3.{sys.version_info[1]}-venv"),
    ],
)
def test_bootstrap_says_what_its_python_lacks(lab, before, advice):
    shutil.copy(ROOT / "bootstrap", "bootstrap")
    lab.write("bin/python3", f"#!/bin/sh\nexec {sys.executable} -c 'import sys; {before}\n'\"$2\"\n").chmod(
        0o755
    )
    for name in ("bash", "dirname"):
        Path("bin", name).symlink_to(shutil.which(name))
    told = subprocess.run(["./bootstrap", "-s", "gpu"], env={"PATH": "bin"}, capture_output=True, text=True)
    assert (told.returncode, advice in told.stderr) == (3, True), told.stderr


@needs_cc
def test_a_rehearsal_on_a_real_gpu_leaves_the_page_its_peak_from_the_mock(lab, lend):
    gated = BUILD | {"needs": {"env": "TOKEN"}, "rehearse": {"run": "touch model", "note": "Blank"}}
    card = {"mock": "mock-gpu", "needs": {"run": {"gpu": "gfx942", "gpu_memory": "1GB"}}}
    peak = 'test -z "${GUIDEGEN_MOCK-}" || echo 500000000 >"$GUIDEGEN_MOCK/peak"'
    lab.recipe(gated, peak, options={"target": {"values": {"card": card}}})
    assert lab.cli("verify", "--rehearse").exit_code == 0
    lend()
    assert lab.cli("gpu").exit_code == lab.cli("collect", "gpu-results.json").exit_code == 0
    assert lab.results("status")[0]["rehearsal"]["gpu"] == "real"
    assert lab.cli("render").exit_code == 0
    assert "500 MB" in Path("docs/recipes/demo.md").read_text()


def test_a_file_from_another_commit_is_told_as_it_ran_and_as_stale(lab, lend):
    for name, commands in {"a": "false", "b": "true", "gone": "echo"}.items():
        lab.recipe(commands, name=name, options=TARGET)
    lend()
    lab.cli("gpu")
    Path("recipes/gone.yaml").unlink()
    for name in "ab":
        lab.recipe("echo changed", name=name, options=TARGET)
    told = lab.cli("collect", "gpu-results.json")
    assert (told.exit_code, "Added 2 of its 3" in told.stdout) == (1, True)
    assert re.search(r"^stale +a .*\n  With the commands that it had, it failed: ", told.stdout, re.M)
    assert re.search(r"^stale +b ", told.stdout, re.M) and told.stdout.count("it failed") == 1
    assert [result["status"] for result in lab.results("status")] == ["stale", "stale"]


def test_a_plan_that_lacks_only_a_program_is_not_left_out_in_silence(lab, lend):
    lab.recipe("true", name="a", options=TARGET)
    lab.recipe({"run": "echo", "needs": {"commands": "balancer"}}, name="b", options=TARGET)
    lend()
    told = lab.cli("gpu")
    assert (told.exit_code, ran()) == (0, [("a", "run", "passed")])
    assert "Install balancer, and 1 more of the plans can run." in told.stdout


def test_a_download_that_would_use_up_the_time_is_rehearsed(lab, lend):
    install = {"stage": "install", "run": "true", "needs": {"download": "9GB"}}
    large = BUILD | {"needs": {"download": "9GB"}, "rehearse": {"run": "touch model", "note": "Blank"}}
    lab.recipe(install, large, "true", options=TARGET)
    lend(disk=10**11)
    for minutes, rehearsed in {10: True, 60: False}.items():
        told = lab.cli("gpu", "--check", f"--minutes={minutes}")
        assert (told.exit_code, "target=card, rehearsed" in told.stdout) == (0, rehearsed)
