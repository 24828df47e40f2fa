"""Probe this machine, as far as this process may use it: its processor, its limits and its GPUs."""

import ctypes
import errno
import math
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from guidegen.host.imitation import imitation_in, is_the_kernels
from guidegen.host.model import Gpu, Host


@dataclass(frozen=True)
class Inventory:
    """One vendor's GPUs that can be used, and why the others can't."""

    gpus: tuple[Gpu, ...] = ()
    problems: tuple[str, ...] = ()

    def narrowed(self, variable: str, value: str) -> "Inventory":
        positions = _chosen(value, [gpu.uuid for gpu in self.gpus])
        hidden = len(self.gpus) - len(positions)
        problems = [f"{variable} hides {hidden} of {len(self.gpus)} GPUs"] if hidden else []
        return Inventory(tuple(self.gpus[position] for position in positions), (*self.problems, *problems))


def _chosen(value: str, uuids: Sequence[str]) -> list[int]:
    """The positions that a list of indexes and UUID prefixes names, in its order.

    The first entry that names no device, several devices or the same one again ends the list.
    """
    positions: list[int] = []
    for entry in (word.strip().upper() for word in value.split(",")):
        if entry.isdecimal():
            matches = [int(entry)] if int(entry) < len(uuids) else []
        else:
            matches = [i for i, uuid in enumerate(uuids) if len(entry) > 4 and uuid.upper().startswith(entry)]
        if len(matches) != 1 or matches[0] in positions:
            break
        positions += matches
    return positions


def probe(work: Path, *, root: Path = Path("/"), environment: Mapping[str, str] = os.environ) -> Host:
    """`work` need not exist yet. `root` is the folder that holds `proc`, `sys` and `dev`."""
    existing = next(folder for folder in (work.absolute(), *work.absolute().parents) if folder.exists())
    amd, nvidia = amd_gpus(root, environment), nvidia_gpus(root, environment)
    gpus, problems = amd.gpus + nvidia.gpus, amd.problems + nvidia.problems
    if gpus and (imitation := imitation_in(environment, root)):
        gpus, problems = (), (imitation,)
    return Host(
        architecture=platform.machine(),
        processor=processor_name(root) or platform.machine(),
        cores=min([len(os.sched_getaffinity(0)), *core_limits(root)]),
        memory=min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *memory_limits(root)]),
        disk=shutil.disk_usage(existing).free,
        system=_system(),
        python=steps_python(environment),
        gpus=gpus,
        problems=problems,
    )


def without_own_environment(caller: Mapping[str, str]) -> dict[str, str]:
    """The caller's variables, less guidegen's own virtual environment, which a reader does not have."""
    environment = dict(caller)
    if sys.prefix != sys.base_prefix:
        own = Path(sys.prefix).resolve()
        folders = environment.get("PATH", os.defpath).split(os.pathsep)
        environment["PATH"] = os.pathsep.join(f for f in folders if Path(f).resolve() != own / "bin")
        if Path(environment.get("VIRTUAL_ENV", "/")).resolve() == own:
            del environment["VIRTUAL_ENV"]
            environment.pop("VIRTUAL_ENV_PROMPT", None)
    return environment


def steps_python(caller: Mapping[str, str], name: str = "python3") -> str:
    """The version of the Python that a step finds by that name, if there is one."""
    environment = without_own_environment(caller)
    program = shutil.which(name, path=environment.get("PATH", os.defpath))
    if not program:
        return ""
    if Path(program).samefile(sys.executable):
        return platform.python_version()
    try:
        # Not in the project, whose `.python-version` a step does not see.
        said = subprocess.run(
            [program, "--version"], env=environment, cwd="/", capture_output=True, timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    version = re.match(rb"Python (\S+)", said.stdout)
    return version[1].decode() if version else ""


def makes_environments(environment: Mapping[str, str]) -> bool:
    """Whether a step's `python3 -m venv` works. Debian and Ubuntu keep that in a package of its own."""
    command = ["python3", "-c", "import ensurepip, venv"]
    try:
        ran = subprocess.run(
            command, env=environment, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return ran.returncode == 0


def _system() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return platform.system()


def read(path: Path) -> str:
    """A file's text, or nothing: which of the kernel's files exist and answer differs from host to host."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def processor_name(root: Path) -> str:
    """Nothing on most Arm hosts."""
    try:
        # Line by line, since the whole file is slow to make on a host with hundreds of cores.
        with (root / "proc/cpuinfo").open(encoding="utf-8", errors="replace") as lines:
            return next(
                (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), ""
            )
    except OSError:
        return ""


def memory_limits(root: Path) -> Iterator[int]:
    for group in _control_groups(root, "memory"):
        limit = read(group / "memory.max") or read(group / "memory.limit_in_bytes")
        if limit.isdecimal():
            yield int(limit)


def core_limits(root: Path) -> Iterator[int]:
    for group in _control_groups(root, "cpu"):
        quota, period = read(group / "cpu.max").split() or [
            read(group / "cpu.cfs_quota_us"),
            read(group / "cpu.cfs_period_us"),
        ]
        if quota.isdecimal():  # no limit is `max` or -1
            yield math.ceil(int(quota) / int(period))


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, in version 1 or 2. Each one's limit binds."""
    for line in read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            group = PurePosixPath(name.lstrip("/"))
            yield from (mount / each for each in (group, *group.parents))


_PRODUCT_LISTS = ("opt/amdgpu/share/libdrm/amdgpu.ids", "usr/share/libdrm/amdgpu.ids")
_FRAME_BUFFER_HEAPS = (1, 2)  # HSA_MEM_HEAP_TYPE_FB_PUBLIC and FB_PRIVATE

Properties = Mapping[str, int]


def amd_gpus(root: Path, environment: Mapping[str, str]) -> Inventory:
    """AMD GPUs, from the kernel's KFD topology. These are the files that ROCm itself reads."""
    nodes = sorted((root / "sys/class/kfd/kfd/topology/nodes").glob("[0-9]*"), key=lambda n: int(n.name))
    gpus: list[Gpu] = []
    withheld = 0
    for node in nodes:
        # The kernel refuses to describe a device that the cgroup withholds.
        properties = _properties(node)
        if properties and not properties.get("simd_count"):
            continue  # a processor
        if properties and not is_the_kernels(node / "properties"):
            return Inventory(problems=("a library in LD_PRELOAD imitates a GPU",))
        device = f"dev/dri/renderD{properties.get('drm_render_minor')}"
        refusal = _refusal(root / device) if properties else errno.EPERM
        if refusal in (errno.ENOENT, errno.EPERM):
            withheld += 1  # ROCm passes over these, and numbers the rest without them
        elif refusal:
            return _unusable(device, refusal)  # on any other error, ROCm gives up on all
        else:
            gpus.append(_gpu(root, node, properties, index=len(gpus)))
    if gpus and (refusal := _refusal(root / "dev/kfd")):
        return _unusable("dev/kfd", refusal)
    problem = f"{withheld} of {withheld + len(gpus)} AMD GPUs are not given to this container or job"
    return _visible_to_rocm(Inventory(tuple(gpus), (problem,) if withheld else ()), environment)


def _visible_to_rocm(found: Inventory, environment: Mapping[str, str]) -> Inventory:
    """HIP's variable counts among the devices that ROCr's has left."""
    if (value := environment.get("ROCR_VISIBLE_DEVICES")) is not None:
        found = found.narrowed("ROCR_VISIBLE_DEVICES", value)
    # Some releases of HIP ignore an empty list. Whoever wrote one meant no GPU, so none is offered.
    for variable in ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"):
        if (value := environment.get(variable)) is not None:
            return found.narrowed(variable, value)
    return found


def _properties(folder: Path) -> Properties:
    pairs = (line.partition(" ") for line in read(folder / "properties").splitlines())
    return {name: int(value) for name, _, value in pairs if value.isdecimal()}


def _refusal(device: Path) -> int | None:
    """The error number of opening a device. Its permission bits don't tell of a cgroup's rules."""
    try:
        os.close(os.open(device, os.O_RDWR))
    except OSError as error:
        return error.errno
    return None


def _unusable(device: str, refusal: int) -> Inventory:
    advice = {
        errno.EACCES: "; join the group that owns it, usually render or video",
        errno.ENOENT: "; start the container with --device /dev/kfd --device /dev/dri",
    }
    return Inventory(
        problems=(f"/{device} can't be opened: {os.strerror(refusal)}{advice.get(refusal, '')}",)
    )


def _gpu(root: Path, node: Path, properties: Properties, index: int) -> Gpu:
    card = _card(root, properties)
    banks = map(_properties, node.glob("mem_banks/*"))
    version = properties.get("gfx_target_version", 0)  # in decimal: 90402 is gfx942, and 90010 gfx90a
    mode = read(card / "current_compute_partition")
    return Gpu(
        vendor="amd",
        product=_product(root, card, properties.get("device_id", 0)),
        architecture=f"gfx{version // 10000}{version // 100 % 100}{version % 100:x}"
        if version
        else "unknown",
        memory=sum(bank["size_in_bytes"] for bank in banks if bank.get("heap_type") in _FRAME_BUFFER_HEAPS),
        # Only AMD's own build of the module has a version.
        driver=f"amdgpu {read(root / 'sys/module/amdgpu/version') or 'of Linux ' + platform.release()}",
        index=str(index),
        partition=mode if mode in ("DPX", "TPX", "QPX", "CPX") else "",
        uuid=f"GPU-{properties['unique_id']:016x}" if properties.get("unique_id") else "",
    )


def _card(root: Path, properties: Properties) -> Path:
    """The PCI device's folder. A partition's number takes the place of the PCI function in its location."""
    location = properties.get("location_id", 0)
    slot = f"{properties.get('domain', 0):04x}:{location >> 8 & 0xFF:02x}:{location >> 3 & 0x1F:02x}"
    exact = root / f"sys/bus/pci/devices/{slot}.{location & 7}"
    return exact if exact.exists() else exact.with_suffix(".0")


def _product(root: Path, card: Path, device_id: int) -> str:
    wanted = [f"{device_id:04X}", read(card / "revision").removeprefix("0x").upper()]
    for products in _PRODUCT_LISTS:
        for line in read(root / products).splitlines():
            *key, name = (field.strip() for field in line.split(",", 2))
            if key == wanted:
                return name
    return read(card / "product_name") or f"AMD GPU {device_id:04x}"


NVML_LIBRARY = "libnvidia-ml.so.1"


def nvidia_gpus(root: Path, environment: Mapping[str, str]) -> Inventory:
    """NVIDIA GPUs, through NVML. Unlike nvidia-smi's output, it stays the same from driver to driver."""
    try:
        ctypes.CDLL(NVML_LIBRARY)  # spares a host without the driver the slow import below
    except OSError:
        problem = f"NVIDIA's driver is loaded, but its library {NVML_LIBRARY} can't be found"
        return Inventory(problems=(problem,) if (root / "dev/nvidiactl").exists() else ())
    import pynvml  # type: ignore[import-untyped]

    try:
        pynvml.nvmlInit()
        try:
            return _visible_to_cuda(_devices(pynvml), environment)
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        return Inventory(problems=(f"NVIDIA's driver does not answer: {error}",))


def _visible_to_cuda(found: Inventory, environment: Mapping[str, str]) -> Inventory:
    if (value := environment.get("CUDA_VISIBLE_DEVICES")) is not None:
        found = found.narrowed("CUDA_VISIBLE_DEVICES", value)
    if len(found.gpus) > 1 and (instances := [gpu for gpu in found.gpus if gpu.partition]):
        return Inventory((instances[0],), (*found.problems, "CUDA gives a program one MIG instance at most"))
    return found


def _devices(nvml: Any) -> Inventory:
    driver = nvml.nvmlSystemGetDriverVersion()
    gpus: list[Gpu] = []
    problems: list[str] = []
    for number in range(nvml.nvmlDeviceGetCount()):
        try:
            card = nvml.nvmlDeviceGetHandleByIndex(number)
            major, minor = nvml.nvmlDeviceGetCudaComputeCapability(card)
            instances = _mig_instances(nvml, card)
            if instances == []:
                problems.append(f"NVIDIA GPU {number} is in MIG mode and has no instance")
            for device in [card] if instances is None else instances:
                gpu = Gpu(
                    vendor="nvidia",
                    product=nvml.nvmlDeviceGetName(device),
                    architecture=f"sm_{major}{minor}",
                    memory=_memory(nvml, device),
                    driver=driver,
                    index=str(len(gpus)),  # CUDA does not number a device that it may not open
                    partition="MIG" if instances else "",
                    uuid=nvml.nvmlDeviceGetUUID(device),
                )
                gpus.append(gpu)
        except nvml.NVMLError as error:
            problems.append(f"NVIDIA GPU {number} can't be used: {error}")
    return Inventory(tuple(gpus), tuple(problems))


def _memory(nvml: Any, device: Any) -> int:
    try:
        return int(nvml.nvmlDeviceGetMemoryInfo(device).total)
    except nvml.NVMLError_NotSupported:  # it shares the host's memory
        return 0


def _mig_instances(nvml: Any, card: Any) -> list[Any] | None:
    """None for a card that is not in MIG mode."""
    try:
        current, _pending = nvml.nvmlDeviceGetMigMode(card)
    except nvml.NVMLError:  # the card or its driver knows nothing of MIG
        return None
    if current != nvml.NVML_DEVICE_MIG_ENABLE:
        return None
    instances = []
    for slot in range(nvml.nvmlDeviceGetMaxMigDeviceCount(card)):
        with suppress(nvml.NVMLError_NotFound, nvml.NVMLError_NoPermission):
            instances.append(nvml.nvmlDeviceGetMigDeviceHandleByIndex(card, slot))
    return instances
