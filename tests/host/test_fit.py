import pytest

from guidegen.host.model import lacking, runs_on
from guidegen.recipe.checks import Needs


@pytest.mark.parametrize(
    ("wanted", "device", "runs"),
    [
        ("sm_80", "sm_90", True),
        ("sm_80", "sm_100", True),
        ("sm_80", "sm_75", False),
        ("sm_90a", "sm_90", True),
        ("sm_90a", "sm_100", False),
        ("sm_80", "sm_90a", True),
        ("sm_100f", "sm_103", True),
        ("sm_100f", "sm_120", False),
        ("sm_80", "gfx942", False),
        ("gfx942", "gfx942", True),
        ("gfx942", "gfx950", False),
        ("gfx1100", "gfx1101", False),
    ],
)
def test_nvidia_code_runs_on_later_gpus_and_amd_code_on_its_own(wanted, device, runs):
    assert runs_on(wanted, device) is runs


def test_hosts_with_another_number_of_the_same_gpu_are_of_another_kind(machine):
    machine.add_amd()
    machine.add_amd()
    both, first, second = (machine.probe(HIP_VISIBLE_DEVICES=shown).kind for shown in ("0,1", "0", "1"))
    assert both != first == second


def test_a_shortfall_says_what_is_needed_what_is_here_and_why(machine):
    machine.add_amd()
    machine.add_amd()
    machine.add_amd(110000)
    assert lacking(Needs(gpu="gfx942", gpus=2), machine.probe()) is None
    assert lacking(Needs(gpu="gfx942", gpus=2), machine.probe(HIP_VISIBLE_DEVICES="1,2")) == (
        "2 gfx942 GPUs",
        "1 gfx942 GPU and 1 gfx1100 GPU (HIP_VISIBLE_DEVICES hides 1 of 3 GPUs)",
    )


def test_partitions_do_not_add_up_to_a_whole_card(machine):
    machine.add_amd(mode="CPX", parts=8)
    assert lacking(Needs(gpu_memory="180GB"), machine.probe()) == (
        "1 GPU with 180 GB",
        "8 gfx942 GPUs with 25.8 GB",
    )


def test_a_host_without_gpus_or_memory_says_so(machine):
    assert lacking(Needs(gpu="sm_80"), machine.probe()) == ("1 sm_80 GPU", "no GPU")
    assert lacking(Needs(memory="900TB"), machine.probe())[0] == "900 TB of memory"
