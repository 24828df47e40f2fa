"""What is known of a machine, and whether it meets a step's needs. It names no user, host or path."""

import re
from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from guidegen.recipe.checks import Needs
from guidegen.recipe.fields import format_size


class Gpu(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    vendor: str
    """`amd` or `nvidia`."""
    product: str
    architecture: str
    """Such as `gfx942` or `sm_90`."""
    memory: int
    driver: str = ""
    index: str = "0"
    """What selects this device in its vendor's `*_VISIBLE_DEVICES` variable."""
    partition: str = ""
    """For a part of a card, how the card is divided: an MI300's mode such as `CPX`, or `MIG`."""
    uuid: str = Field("", exclude=True, repr=False)
    """Never stored, since it would identify the machine."""

    @property
    def summary(self) -> str:
        part = f"{self.partition} partition, " if self.partition else ""
        return f"{self.product} ({part}{self.architecture}, driver {self.driver or 'unknown'})"


class Host(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    architecture: str
    processor: str
    cores: int
    memory: int
    disk: int
    """Free bytes in the work folder."""
    system: str = ""
    python: str = ""
    """The version of the `python3` that the steps get."""
    gpus: tuple[Gpu, ...] = ()
    """Only those that this process can see and open."""
    problems: tuple[str, ...] = ()
    """Why a GPU that is there can't be used."""
    mock: str = ""
    """In a rehearsal's record: the GPUs that a mock stood in for. None of `gpus` was used."""

    @property
    def kind(self) -> tuple[str, ...]:
        """Hosts of one kind are expected to give the same result."""
        if self.mock:
            return self.architecture, minor_version(self.python), "mock"
        gpus = sorted({gpu.architecture for gpu in self.gpus})
        return self.architecture, minor_version(self.python), *gpus, str(len(self.gpus))

    @property
    def summary(self) -> str:
        if self.mock:
            return f"{self.processor}, {self.cores} cores, no GPU but a mock of {self.mock}"
        if not self.gpus:
            return f"{self.processor}, {self.cores} cores, no GPU"
        names = [gpu.summary for gpu in self.gpus]
        return ", ".join(f"{names.count(name)} x {name}" for name in dict.fromkeys(names))


def minor_version(python: str) -> str:
    return ".".join(python.split(".")[:2])


def runs_on(wanted: str, architecture: str) -> bool:
    """Whether code for the architecture `wanted` runs on a device.

    NVIDIA's driver compiles PTX anew for any later GPU, unless the name has a suffix: `sm_90a` is for that
    GPU alone, and `sm_100f` for those of its family. AMD's code objects are for one architecture alone.
    """
    code, device = (re.fullmatch(r"sm_(\d+)([af]?)", name) for name in (wanted, architecture))
    if not (code and device):
        return wanted == architecture
    first, present = int(code[1]), int(device[1])
    last = {"a": first, "f": first // 10 * 10 + 9, "": present}[code[2]]
    return first <= present <= last


def suitable_gpus(needs: Needs, host: Host) -> list[Gpu]:
    return [
        gpu
        for gpu in host.gpus
        if (not needs.gpu or runs_on(needs.gpu, gpu.architecture)) and gpu.memory >= needs.gpu_memory
    ]


def lacking(needs: Needs, host: Host) -> tuple[str, str] | None:
    """The hardware that is needed and missing, and what the host has in its place."""
    if len(suitable_gpus(needs, host)) < needs.gpu_count:
        wanted = describe_gpus(needs.gpu_count, needs.gpu, needs.gpu_memory)
        kinds = Counter((gpu.architecture, gpu.memory if needs.gpu_memory else 0) for gpu in host.gpus)
        present = " and ".join(describe_gpus(count, *kind) for kind, count in kinds.items()) or "no GPU"
        why = f" ({'; '.join(host.problems)})" if host.problems else ""
        return wanted, present + why
    if host.memory < needs.memory:
        return f"{format_size(needs.memory)} of memory", format_size(host.memory)
    return None


def describe_gpus(count: int, architecture: str | None, memory: int) -> str:
    words = [str(count), architecture, "GPU" if count == 1 else "GPUs"]
    return " ".join(filter(None, words)) + (f" with {format_size(memory)}" if memory else "")


def visibility(gpus: Sequence[Gpu], host: Host) -> dict[str, str]:
    """The variables that show a program these of the host's GPUs, and no others of their vendor's."""
    variables = {}
    if amd := [gpu.index for gpu in gpus if gpu.vendor == "amd"]:
        # By index, since the partitions of one card can share a UUID.
        variables["ROCR_VISIBLE_DEVICES"] = ",".join(amd)
        # HIP would otherwise apply an inherited list, its own or CUDA's, to the devices as now numbered.
        variables["HIP_VISIBLE_DEVICES"] = ",".join(map(str, range(len(amd))))
    # By UUID, since CUDA need not number the devices as NVML does.
    if nvidia := [gpu.uuid or gpu.index for gpu in gpus if gpu.vendor == "nvidia"]:
        variables["CUDA_VISIBLE_DEVICES"] = ",".join(nvidia)
    return variables
