"""The GPU memory that each AMD plan asks for, against what its committed rehearsal took on the mock."""

import math
import re
from pathlib import Path

import pytest

from guidegen.evidence.status import Evidence
from guidegen.plan.catalog import load_catalog
from guidegen.project import Project
from guidegen.site.settings import load_site

ROOT = Path(__file__).parents[2]
SPARE = 2e9
# Layers, width and the feed-forward's width, as Meta publishes them.
LLAMAS = {"8b": (32, 4096, 14336), "70b": (80, 8192, 28672), "405b": (126, 16384, 53248)}
WEIGHT_BYTES = {"bfloat16": 2, "fp8": 1, "mxfp4": 1 / 2 + 1 / 32}
KEY_WIDTH, WORDS = 1024, 128256


@pytest.fixture(scope="module")
def plans():
    every = load_catalog(Project.find(ROOT)).plans
    return [plan for plan in every if (plan.needs.gpu or "").startswith("gfx") and plan.needs.gpu_memory]


def test_the_scaled_peak_fits_what_the_plan_asks_for_and_each_card_with_2_gb_to_spare(plans):
    evidence = Evidence.read(ROOT / "evidence")
    cards = load_site(ROOT / "recipes/shared").cards
    peaks = []
    for plan in plans:
        rehearsal = evidence.status(plan).rehearsal
        if rehearsal and rehearsal.on_mock:
            peak = rehearsal.on_mock.gpu_memory
            assert peak, plan.name
            peaks.append((plan, peak + plan.gpu_memory_left_out))
    if not peaks:
        pytest.skip("no AMD plan has a current rehearsal that ran to its end")

    too_large = []
    for plan, peak in peaks:
        offered = [
            c.memory for c in cards if c.architecture == plan.needs.gpu and c.memory >= plan.needs.gpu_memory
        ]
        assert offered, f"no card holds {plan.name}"
        if peak + SPARE > min(plan.needs.gpu_memory, *offered):
            too_large.append(
                f"{plan.name} takes {peak / 1e9:.1f} GB and asks for {plan.needs.gpu_memory / 1e9:g}"
            )
    assert too_large == []


def flag(commands, name, default):
    found = re.search(rf"--{name}=(\w+)", commands)
    return found[1] if found else default


def llama_left_out(plan):
    """From the commands of its rehearsal: the fullest device's share of the missing layers and words."""
    commands = "\n".join(step.commands for step in plan.rehearsal.steps)
    depth, width, feed_forward = LLAMAS[flag(commands, "size", None)]
    numbers, layers = flag(commands, "numbers", "bfloat16"), int(flag(commands, "layers", None))
    pages = int(flag(commands, "device-block-count", 256 if plan.selection["release"] == "3.1.0" else 512))
    weights = width * (2 * width + 2 * KEY_WIDTH + 3 * feed_forward) * WEIGHT_BYTES[numbers]
    cache = pages * 32 * 2 * KEY_WIDTH * (2 if numbers == "bfloat16" else 1)
    stages = int(flag(commands, "pipeline-parallelism-size", 1))
    slices = int(flag(commands, "tensor-parallelism-size", 1))
    missing_layers = (math.ceil(depth / stages) - layers / stages) / slices
    # A word has a row of the embedding, part of one in the head, and logits: each device's and their sum.
    word = 2 * (width + width / slices + pages * 32 * (slices + 1))
    return missing_layers * (weights + cache) + (WORDS - int(flag(commands, "vocabulary", WORDS))) * word


def test_what_a_llama_rehearsal_leaves_out_follows_from_the_model_s_sizes(plans):
    llamas = [plan for plan in plans if plan.recipe.startswith("llama") and not plan.stand_in]
    assert len(llamas) > 30
    for plan in llamas:
        assert plan.gpu_memory_left_out == pytest.approx(llama_left_out(plan), abs=0.1e9), plan.name
