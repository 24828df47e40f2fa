"""These hosts and their PCI devices are made up. The libraries meet the real loader."""

import re
import shutil
import subprocess

import pytest

from guidegen.doctor.gpus import driver_findings
from guidegen.doctor.stack import stack_for
from guidegen.host.model import Gpu, Host
from guidegen.project import shipped_recipes

AMD = stack_for(shipped_recipes() / "shared").facts.drivers["amd"]
# Under another name, so that a host's own ROCm is not found.
DRIVER = AMD.model_copy(update={"library": "libmadeup.so", "library_folders": ("$ROCM_PATH/lib",)})
GPU = Gpu(vendor="amd", product="Made up", architecture="gfx942", memory=1)
SOUND = "int hipInit(int f) { return 0; } int hipGetDeviceCount(int *n) { *n = 1; return 0; }"

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@pytest.fixture
def findings(tmp_path):
    def of(environment=None, driver=DRIVER, **host):
        host = Host(architecture="x86_64", processor="p", cores=1, memory=1, disk=1, **host)
        return list(driver_findings(host, {"amd": driver}, environment=environment or {}, root=tmp_path))

    return of


def build(path, source=SOUND, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-o", path, "-xc", "-", *flags]
    subprocess.run(command, input=source, text=True, check=True)


def after(advice, environment):
    """The variables of a shell in which the advice's commands have been typed."""
    commands = [code for code in re.findall(r"`([^`]+)`", advice) if " " in code]
    script = "\n".join([*commands, "env -0"])
    listed = subprocess.run(
        ["bash", "-ec", script], env=environment, capture_output=True, text=True, check=True
    )
    return dict(entry.split("=", 1) for entry in listed.stdout.split("\0") if entry)


def test_a_host_without_a_gpu_is_sound(findings):
    assert findings() == []


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        ("/dev/kfd can't be opened: Permission denied", "device-permission"),
        ("NVIDIA's driver does not answer: mismatch", "missing-driver"),
        ("HIP_VISIBLE_DEVICES hides 8 of 8 GPUs", "gpu-unavailable"),
    ],
)
def test_a_gpu_that_can_not_be_used_is_a_finding(findings, problem, kind):
    assert [finding.kind for finding in findings(problems=(problem,))] == [kind]


def test_a_gpu_needs_a_kernel_driver(findings, tmp_path):
    device = tmp_path / "sys/bus/pci/devices/0000:05:00.0"
    device.mkdir(parents=True)
    (device / "vendor").write_text("0x1002\n")
    (device / "class").write_text("0x120000\n")
    assert [finding.kind for finding in findings()] == ["missing-driver"]
    (device / "driver").symlink_to("amdgpu")
    assert findings() == []


@needs_cc
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("off the path", "is not on the loader's path"),
        ("versioned", "opens only the name libmadeup.so"),
        ("versioned, with no variable", "opens only the name libmadeup.so"),
        ("dependency", "needs libneeded.so"),
        ("variable", "IREE_HIP_DYLIB_PATH is set"),
        ("variable with no prefix", "IREE_HIP_DYLIB_PATH is set"),
        ("a link", "opens only the name libmadeup.so"),
    ],
)
def test_following_the_advice_makes_the_library_load(findings, tmp_path, fault, words):
    rocm, other = tmp_path / "my rocm/lib", tmp_path / "other"
    environment = {"ROCM_PATH": str(rocm.parent), "HOME": str(tmp_path), "LD_LIBRARY_PATH": str(other)}
    driver = DRIVER.model_copy(update={"library_variable": ""}) if "no variable" in fault else DRIVER
    if fault == "dependency":
        build(rocm / "libneeded.so")
        build(other / "libmadeup.so", SOUND, "-Wl,--no-as-needed", f"-L{rocm}", "-lneeded")
    elif fault == "variable":
        build(other / "libmadeup.so")
        environment["IREE_HIP_DYLIB_PATH"] = f"{other}/libmadeup.so;/nowhere"
    elif fault == "variable with no prefix":
        build(rocm / "libmadeup.so.7")
        environment["IREE_HIP_DYLIB_PATH"] = str(rocm / "libmadeup.so.7")
    elif fault == "a link":
        build(rocm / "real/libneeded.so")
        flags = "-Wl,--no-as-needed,-rpath,$ORIGIN", f"-L{rocm}/real", "-lneeded"
        build(rocm / "real/libmadeup.so.7", SOUND, *flags)
        (rocm / "libmadeup.so.7").symlink_to("real/libmadeup.so.7")
    else:
        build(rocm / ("libmadeup.so.7" if "versioned" in fault else "libmadeup.so"))
    [finding] = findings(environment, driver, gpus=(GPU,))
    assert (finding.kind, words in finding.message) == ("missing-driver", True), finding
    remark = "ROCR_VISIBLE_DEVICES hides 7 of 8 GPUs"
    assert findings(after(finding.advice, environment), driver, gpus=(GPU,), problems=(remark,)) == []


@needs_cc
def test_a_library_must_do_with_the_cpp_library_that_a_runtime_has_loaded(findings, tmp_path):
    (tmp_path / "versions").write_text("FUTURE { global: *; };")
    flags = f"-Wl,-soname,libstdc++.so.6,--version-script={tmp_path}/versions"
    build(tmp_path / "lib/libstdc++.so.6", "int newer(void) { return 0; }", flags)
    source = SOUND + "int newer(void); int use(void) { return newer(); }"
    build(
        tmp_path / "lib/libmadeup.so", source, "-Wl,-rpath,$ORIGIN", f"-L{tmp_path}/lib", "-l:libstdc++.so.6"
    )
    environment = {"IREE_HIP_DYLIB_PATH": str(tmp_path / "lib")}
    [finding] = findings(environment, gpus=(GPU,))
    assert "needs a newer library" in finding.message
    assert findings(after(finding.advice, environment), gpus=(GPU,)) == []


@needs_cc
@pytest.mark.parametrize(
    ("source", "words"),
    [
        (SOUND.replace("return 0", "return 100"), "finds none (its error 100)"),
        (SOUND.replace("return 0", "__builtin_trap()"), "ended the program"),
        ("int other;", "hipInit"),
        (SOUND + 'const char *mark = "GUIDEGEN_MOCK";', "is a mock"),
    ],
)
def test_a_library_that_loads_must_be_real_and_find_the_gpu(findings, tmp_path, source, words):
    build(tmp_path / "lib/libmadeup.so", source)
    [finding] = findings({"IREE_HIP_DYLIB_PATH": str(tmp_path / "lib")}, gpus=(GPU,))
    assert words in finding.message
