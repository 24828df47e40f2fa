import errno
import os
import shutil
import subprocess
import sys

import pytest

from guidegen.host.model import visibility

REDIRECT = """
#include <stdlib.h>
#include <string.h>
int openat(int folder, const char *path, int flags, int mode);
int open64(const char *path, int flags, int mode) {
  return openat(-100, strcmp(path, getenv("FROM")) ? path : getenv("TO"), flags, mode);
}
"""


def indexes(host):
    return [gpu.index for gpu in host.gpus]


@pytest.fixture
def eight(machine):
    for _ in range(8):
        machine.add_amd()
    return machine


def refuse(monkeypatch, name, code):
    """Permission bits don't bind root, and a cgroup's rules need root, so the refusal itself is faked."""
    real = os.open

    def guarded(path, *arguments, **keywords):
        if str(path).endswith(name):
            raise OSError(code, os.strerror(code))
        return real(path, *arguments, **keywords)

    monkeypatch.setattr(os, "open", guarded)


def test_a_gpu_has_product_architecture_memory_and_driver(machine):
    machine.add_amd()
    machine.write("sys/module/amdgpu/version", "6.12.12")
    machine.write("opt/amdgpu/share/libdrm/amdgpu.ids", "# a list\n1.0.0\n74A1,\t00,\tAMD Instinct MI300X")
    host = machine.probe()
    assert host.summary == "1 x AMD Instinct MI300X (gfx942, driver amdgpu 6.12.12)"
    assert (host.gpus[0].memory, host.problems) == (206141652992, ())


@pytest.mark.parametrize(
    ("version", "name"), [(90010, "gfx90a"), (90500, "gfx950"), (110000, "gfx1100"), (120001, "gfx1201")]
)
def test_the_architecture_is_decoded_from_decimal(machine, version, name):
    machine.add_amd(version)
    assert machine.probe().gpus[0].architecture == name


def test_the_revision_tells_products_with_one_device_id_apart(machine):
    machine.add_amd(110000, 0x744C, revision=0xCC)
    machine.write("usr/share/libdrm/amdgpu.ids", "744C,\tC8,\tRX 7900 XTX\n744C,\tCC,\tRX 7900 XT")
    assert machine.probe().gpus[0].product == "RX 7900 XT"


def test_an_unlisted_card_is_named_by_its_own_label_or_its_id(machine):
    machine.add_amd()
    machine.add_amd()
    machine.write("sys/bus/pci/devices/0000:11:00.0/product_name", "AMD Instinct MI300X OAM")
    assert [gpu.product for gpu in machine.probe().gpus] == ["AMD Instinct MI300X OAM", "AMD GPU 74a1"]


def test_each_partition_is_a_gpu_with_its_share_of_the_memory(machine):
    machine.add_amd(mode="CPX", parts=8)
    machine.add_amd(mode="CPX", parts=8)
    host = machine.probe()
    assert {(gpu.partition, gpu.memory) for gpu in host.gpus} == {("CPX", 206141652992 // 8)}
    assert host.summary.startswith("16 x AMD GPU 74a1 (CPX partition, gfx942")
    assert [gpu.uuid[-2:] for gpu in host.gpus] == ["11"] * 8 + ["19"] * 8  # node 10 comes after node 9


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"ROCR_VISIBLE_DEVICES": "5, 2"}, "52"),
        ({"ROCR_VISIBLE_DEVICES": ""}, ""),
        ({"ROCR_VISIBLE_DEVICES": "0,8,1"}, "0"),
        ({"ROCR_VISIBLE_DEVICES": "1,1,2"}, "1"),
        ({"ROCR_VISIBLE_DEVICES": "gpu-ABC0000000000013,0"}, "20"),
        ({"ROCR_VISIBLE_DEVICES": "GPU-abc"}, ""),
        ({"HIP_VISIBLE_DEVICES": "-1"}, ""),
        ({"CUDA_VISIBLE_DEVICES": "3"}, "3"),
        ({"HIP_VISIBLE_DEVICES": "4", "CUDA_VISIBLE_DEVICES": "3"}, "4"),
        ({"ROCR_VISIBLE_DEVICES": "4,5,6", "HIP_VISIBLE_DEVICES": "2,0"}, "64"),
        ({"ROCR_VISIBLE_DEVICES": "2,3", "CUDA_VISIBLE_DEVICES": "2,3"}, ""),
    ],
)
def test_the_variables_choose_gpus_as_rocm_does(eight, environment, expected):
    host = eight.probe(**environment)
    assert indexes(host) == list(expected)
    assert "_VISIBLE_DEVICES hides" in host.problems[0]


def test_gpus_handed_to_a_program_are_the_ones_that_it_then_sees(eight):
    inherited = {"ROCR_VISIBLE_DEVICES": "7,6,5,4", "CUDA_VISIBLE_DEVICES": "1,2,3"}
    host = eight.probe(**inherited)
    assert indexes(eight.probe(**inherited | visibility(host.gpus[1:], host))) == ["5", "4"]


def test_gpus_withheld_from_a_container_are_neither_counted_nor_numbered(eight, monkeypatch):
    (eight.root / "dev/dri/renderD128").unlink()
    refuse(monkeypatch, "renderD129", errno.EPERM)
    eight.write("sys/class/kfd/kfd/topology/nodes/3/properties", "")
    host = eight.probe()
    assert indexes(host) == list("01234")
    assert host.problems == ("3 of 8 AMD GPUs are not given to this container or job",)


@pytest.mark.parametrize("device", ["/dev/kfd", "/dev/dri/renderD130"])
def test_a_device_that_the_user_may_not_open_leaves_no_gpu_and_says_why(eight, monkeypatch, device):
    refuse(monkeypatch, device, errno.EACCES)
    host = eight.probe()
    assert not host.gpus
    assert host.problems[0].startswith(f"{device} can't be opened: Permission denied; join the group")


def test_a_container_without_the_compute_device_has_no_gpu(eight):
    (eight.root / "dev/kfd").unlink()
    host = eight.probe()
    assert not host.gpus
    assert "--device /dev/kfd" in host.problems[0]


def test_what_is_stored_holds_no_serial_number(eight):
    host = eight.probe(ROCR_VISIBLE_DEVICES="GPU-abc0000000000013")
    assert host.gpus[0].uuid
    assert "abc0" not in host.model_dump_json()


@pytest.mark.parametrize("preload", ["{root}/usr/lib/libemulator.so", "libother.so libemulator.so"])
def test_no_gpu_is_named_under_a_library_that_knows_the_drivers_files(machine, preload):
    machine.add_amd()
    machine.write("usr/lib/libemulator.so", "malloc")
    assert machine.probe(LD_PRELOAD=preload.format(root=machine.root)).gpus
    machine.write("usr/lib/libemulator.so", "/dev/kfd")
    host = machine.probe(LD_PRELOAD=preload.format(root=machine.root))
    assert (host.gpus, host.problems) == ((), ("libemulator.so is preloaded, and may imitate a GPU",))


def test_no_gpu_is_named_where_a_mock_has_devices_however_it_is_loaded(machine):
    machine.add_amd()
    host = machine.probe(GUIDEGEN_MOCK="/mock", IREE_HIP_DYLIB_PATH="/mock")
    assert (host.gpus, host.problems) == ((), ("GUIDEGEN_MOCK is set, as it is for a mock of a GPU",))


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_no_gpu_is_named_that_only_a_preloaded_library_shows(machine, tmp_path_factory):
    machine.add_amd()
    folder = tmp_path_factory.mktemp("emulator")
    (folder / "redirect.c").write_text(REDIRECT)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "redirect.so", "redirect.c"], cwd=folder, check=True)
    script = "import sys, pathlib as p; from guidegen.host.probe import probe\n"
    script += "print(probe(p.Path(), root=p.Path(sys.argv[1])).problems)"
    properties = machine.root / "sys/class/kfd/kfd/topology/nodes/1/properties"
    emulated = {
        "LD_PRELOAD": str(folder / "redirect.so"),
        "FROM": str(properties),
        "TO": str(folder / "fake"),
    }
    shutil.move(properties, folder / "fake")
    command = [sys.executable, "-c", script, machine.root]
    assert b"imitates a GPU" in subprocess.check_output(command, env=os.environ | emulated)
