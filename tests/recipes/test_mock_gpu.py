"""The mock of HIP, called as IREE calls it. The numbers are HIP's own."""

import ctypes
import mmap
import shutil
import struct
import subprocess
import sys
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

import psutil
import pytest
import yaml

SOURCES = Path(__file__).parents[2] / "recipes/shared/mock-gpu"
MOCK = yaml.safe_load((SOURCES / "mock.yaml").read_text())
MB = 1 << 20
INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONFIGURATION, NO_DEVICE, INVALID_DEVICE = 1, 2, 9, 100, 101
INVALID_IMAGE, NO_BINARY_FOR_GPU, ILLEGAL_STATE, NOT_FOUND, LAUNCH_FAILURE = 200, 209, 401, 500, 719

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mock")
    for name in MOCK["files"]:
        shutil.copy(SOURCES / name, folder)
    subprocess.run(f"{MOCK['build']} -Wall -Werror", shell=True, cwd=folder, check=True)
    return folder / "libamdhip64.so"


@pytest.fixture
def load(library, tmp_path, monkeypatch):
    """The library reads its variables once, so each test has a copy of its own."""

    def load(gpu="gfx942", gpus=1, memory=8 * MB, **variables):
        for name in ("ROCR", "HIP", "CUDA"):
            monkeypatch.delenv(f"{name}_VISIBLE_DEVICES", raising=False)
        for name, value in {
            "GPU": gpu,
            "GPUS": gpus,
            "MEMORY": memory,
            **MOCK["cards"][gpu]["facts"],
        }.items():
            monkeypatch.setenv(f"GUIDEGEN_MOCK_{name}", str(value))
        for name, value in {"GUIDEGEN_MOCK": str(tmp_path), **variables}.items():
            monkeypatch.setenv(name, value)
        return ctypes.CDLL(shutil.copy(library, tmp_path))

    return load


def malloc(hip, size):
    address = c_void_p()
    assert hip.hipMalloc(byref(address), c_size_t(size)) == 0
    return address


def try_malloc(hip, size):
    return hip.hipMalloc(byref(c_void_p()), c_size_t(size))


def past(address, offset):
    return c_void_p(address.value + offset)


def copy(hip, to, source, size, kind=4):
    return hip.hipMemcpyAsync(to, source, c_size_t(size), kind, None)


def read(hip, address, size):
    buffer = ctypes.create_string_buffer(b"?" * size, size)
    assert copy(hip, buffer, address, size) == 0
    return buffer.raw


def code_object(machine=0x4C, shared=0, threads=1024):
    """The least ELF file with the kernels `other` and `main`, which has the figures."""
    names = b"\0other.kd\0main.kd\0"
    descriptors = struct.pack("<I60xI60x", 4, shared)
    symbols = bytes(24) + struct.pack("<IxxHQQIxxHQQ", 1, 1, 0x1000, 64, 10, 1, 0x1040, 64)
    bound = b"\xb8.max_flat_workgroup_size"
    notes = bound + b"\x01\xa7.symbol\xa8other.kd" + bound + struct.pack(">BH", 0xCD, threads)
    notes += b"\xa7.symbol\xa7main.kd"
    body, sections = b"", bytes(64)
    for kind, data, address, link in (
        (1, descriptors, 0x1000, 0),
        (11, symbols, 0, 3),
        (3, names, 0, 0),
        (7, notes, 0, 0),
    ):
        sections += struct.pack("<4xI8xQQQI20x", kind, address, 64 + len(body), len(data), link)
        body += data.ljust(128, b"\0")
    header = struct.pack("<16sHH20xQI6xHH2x", b"\x7fELF\2\1\1", 3, 224, 64 + len(body), machine, 64, 5)
    return header + body + sections


def kernel(hip, **figures):
    module, function = c_void_p(), c_void_p()
    assert hip.hipModuleLoadDataEx(byref(module), code_object(**figures), 0, None, None) == 0
    assert hip.hipModuleGetFunction(byref(function), module, b"main") == 0
    return function


def launch(hip, function, grid=(1, 1, 1), block=(64, 1, 1), shared=0):
    return hip.hipModuleLaunchKernel(function, *grid, *block, shared, None, None, None)


def visible(hip):
    count, found = c_int(), []
    hip.hipGetDeviceCount(byref(count))
    for place in range(count.value):
        uuid = ctypes.create_string_buffer(16)
        assert hip.hipDeviceGetUuid(uuid, place) == 0
        found.append(int(uuid.raw, 16) - 1)
    return found


def test_outside_a_rehearsal_it_has_no_device(load, monkeypatch):
    hip = load()
    monkeypatch.delenv("GUIDEGEN_MOCK")
    assert (hip.hipInit(0), try_malloc(hip, 1)) == (NO_DEVICE, NO_DEVICE)


@pytest.mark.parametrize(
    ("variables", "devices"),
    [
        ({}, [0, 1, 2]),
        ({"HIP_VISIBLE_DEVICES": "2,0"}, [2, 0]),
        ({"HIP_VISIBLE_DEVICES": "1,7,0"}, [1]),
        ({"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "1"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": "1,2", "HIP_VISIBLE_DEVICES": "1"}, [2]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-0000000000000003"}, [2]),
        ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "1"}, []),
        ({"ROCR_VISIBLE_DEVICES": ""}, []),
    ],
)
def test_only_a_visible_device_can_be_used(load, variables, devices):
    hip = load(gpus=3, **variables)
    assert visible(hip) == devices
    assert hip.hipSetDevice(len(devices)) == (INVALID_DEVICE if devices else NO_DEVICE)


def test_each_device_has_its_own_memory_and_the_fullest_is_reported(load, tmp_path, capfd):
    hip = load(gpus=2)
    first = malloc(hip, 6 * MB)
    assert try_malloc(hip, 2 * MB + 1) == OUT_OF_MEMORY
    assert "hipErrorOutOfMemory: device 0 has 8388608 bytes, 6291456 are taken" in capfd.readouterr().err
    assert try_malloc(hip, 2**64 - 1) == OUT_OF_MEMORY
    assert (hip.hipFree(first), hip.hipFree(first)) == (0, INVALID_VALUE)
    malloc(hip, 5 * MB)
    assert hip.hipSetDevice(1) == 0
    malloc(hip, 7 * MB)
    assert int((tmp_path / "peak").read_text()) == 7 * MB


def test_processes_share_a_device_and_one_that_is_killed_leaves_it_free(load, library):
    hip = load(gpus=2, HIP_VISIBLE_DEVICES="1,0")
    hold = (
        "import ctypes as c, os, sys; os.environ['HIP_VISIBLE_DEVICES'] = '1';"
        f"print(c.CDLL(sys.argv[1]).hipMalloc(c.byref(c.c_void_p()), c.c_size_t({6 * MB})), flush=True);"
        "input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, library], **pipes) as other:
        assert other.stdout.readline() == b"0\n"
        assert try_malloc(hip, 3 * MB) == OUT_OF_MEMORY
        other.kill()
    malloc(hip, 8 * MB)


def test_a_copy_or_a_fill_must_stay_inside_an_allocation(load):
    hip = load()
    small, large, host = malloc(hip, 100), malloc(hip, 200), ctypes.create_string_buffer(200)
    assert copy(hip, past(small, 50), large, 50) == 0
    assert copy(hip, past(small, 50), large, 51) == INVALID_VALUE
    assert copy(hip, large, small, 101) == INVALID_VALUE
    assert copy(hip, past(small, 101), host, 1) == INVALID_VALUE
    assert hip.hipMemsetD32Async(small, 1, c_size_t(26), None) == INVALID_VALUE
    assert copy(hip, large, host, 200, kind=3) == INVALID_VALUE
    assert hip.hipHostRegister(host, c_size_t(200), 0) == 0
    assert copy(hip, large, host, 200, kind=3) == 0


def test_what_is_written_is_read_back(load):
    hip = load()
    size = 300_001
    first, second, blank = (malloc(hip, size) for _ in range(3))
    assert hip.hipMemsetD16Async(first, 0x0201, c_size_t(size // 2), None) == 0
    assert copy(hip, past(first, 7), blank, 200_000) == 0
    assert copy(hip, past(first, 9), b"abc", 3) == 0
    assert copy(hip, second, first, size) == 0
    wanted = bytearray(b"\1\2" * (size // 2) + b"\0")
    wanted[7:200_007] = bytes(200_000)
    wanted[9:12] = b"abc"
    assert read(hip, second, size) == wanted


def test_a_large_result_is_never_all_zero(load):
    hip = load()
    assert read(hip, malloc(hip, 2 * MB), 2 * MB) == b"\1" + bytes(2 * MB - 1)


def test_blank_weights_take_none_of_the_hosts_memory(load):
    size = 256 * MB
    hip = load(memory=size)
    weights, before = malloc(hip, size), psutil.Process().memory_info().rss
    zeros = (ctypes.c_char * MB).from_buffer(mmap.mmap(-1, MB))
    assert not any(copy(hip, past(weights, at), zeros, MB) for at in range(0, size, MB))
    assert hip.hipMemsetD8Async(weights, 0, c_size_t(size), None) == 0
    assert psutil.Process().memory_info().rss - before < size // 4


@pytest.mark.parametrize("gpu", MOCK["cards"])
def test_a_card_loads_the_code_of_its_own_architecture_alone(load, gpu):
    hip = load(gpu)
    for name, card in MOCK["cards"].items():
        image = code_object(machine=int(card["facts"]["MACHINE"], 16))
        assert hip.hipModuleLoadData(byref(c_void_p()), image) == (0 if name == gpu else NO_BINARY_FOR_GPU)


def test_what_is_no_code_object_or_no_kernel_is_refused(load, library):
    hip, module = load(), c_void_p()
    assert hip.hipModuleLoadData(byref(module), b"PTX") == INVALID_IMAGE
    assert hip.hipModuleLoadData(byref(module), library.read_bytes()) == INVALID_IMAGE
    assert hip.hipModuleLoadData(byref(module), code_object()) == 0
    assert hip.hipModuleGetFunction(byref(c_void_p()), module, b"mai") == NOT_FOUND


def test_shared_memory_is_the_code_objects_and_must_fit(load):
    hip, figure = load(), c_int()
    greedy, full = kernel(hip, shared=65537), kernel(hip, shared=65536)
    assert (hip.hipFuncGetAttribute(byref(figure), 1, greedy), figure.value) == (0, 65537)
    assert (hip.hipDeviceGetAttribute(byref(figure), 74, 0), figure.value) == (0, 65536)
    assert (launch(hip, full), launch(hip, greedy)) == (0, ILLEGAL_STATE)
    assert launch(hip, kernel(hip), shared=65537) == INVALID_VALUE
    assert (hip.hipFuncSetAttribute(full, 8, 0), hip.hipFuncSetAttribute(full, 8, 1)) == (0, INVALID_VALUE)


@pytest.mark.parametrize(
    ("grid", "block", "error"),
    [
        ((2**23, 65536, 65536), (64, 2, 2), 0),
        ((1, 65537, 1), (64, 1, 1), INVALID_VALUE),
        ((0, 1, 1), (64, 1, 1), INVALID_VALUE),
        ((2**26, 1, 1), (64, 1, 1), INVALID_CONFIGURATION),
        ((1, 1, 1), (64, 4, 5), INVALID_VALUE),
        ((1, 1, 1), (257, 1, 1), LAUNCH_FAILURE),
    ],
)
def test_a_launch_is_held_to_the_limits_of_the_device_and_the_kernel(load, grid, block, error):
    hip = load()
    assert launch(hip, kernel(hip, threads=256), grid, block) == error
