"""Llama 3.1's RoPE scaling, as a model's config.json or its GGUF file states it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np


class Scaling(NamedTuple):
    """A rotation that turns fewer than `low` times in `context` tokens is slowed by `factor`, and one that
    turns more than `high` times is left alone. Those between are blended."""

    factor: float
    low: float
    high: float
    context: float

    def divisors(self, theta: float, head_size: int) -> Any:
        """What each frequency is divided by. A GGUF file keeps these as `rope_freqs.weight`."""
        turns = self.context * turns_per_token(theta, head_size)
        kept = np.clip((turns - self.low) / (self.high - self.low), 0, 1)
        return 1 / (kept + (1 - kept) / self.factor)


def turns_per_token(theta: float, head_size: int) -> Any:
    return theta ** (-np.arange(0, head_size, 2) / head_size) / (2 * np.pi)


def rope_settings(config: dict[str, Any]) -> dict[str, Any]:
    """transformers 5 gathers under `rope_parameters` what earlier versions keep in two places."""
    theta = {"rope_theta": config.get("rope_theta", 10_000.0)}
    return theta | dict(config.get("rope_parameters") or config.get("rope_scaling") or {})


def from_config(config: dict[str, Any]) -> Scaling | None:
    rope = rope_settings(config)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "default":
        return None
    if kind != "llama3":
        raise SystemExit(f"error: this model needs '{kind}' RoPE scaling, and only 'llama3' can be exported")
    keys = ("factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings")
    return Scaling(*(rope[key] for key in keys))


def from_gguf(path: Path) -> Scaling | None:
    """The file has only the divisors, so find the scaling that gives them."""
    reader = gguf.GGUFReader(path)
    stated = reader.fields.get("llama.rope.scaling.type")
    if stated and (kind := stated.contents()) != "none":
        return from_config({"rope_scaling": {"rope_type": kind}})
    divisors = next((t.data.astype(float) for t in reader.tensors if t.name == "rope_freqs.weight"), None)
    if divisors is None or (divisors == 1).all():
        return None
    theta, head_size, factor = (
        reader.fields["llama.rope.freq_base"].contents(),
        2 * len(divisors),
        divisors.max(),
    )
    blended = (divisors > 1) & (divisors < factor)
    if blended.sum() >= 2:
        # The share that is kept is linear in the turns. Only ratios matter, so `low` can be taken as 1.
        kept = (factor / divisors[blended] - 1) / (factor - 1)
        slope, offset = np.polyfit(turns_per_token(theta, head_size)[blended], kept, 1)
        scaling = Scaling(float(factor), 1, round(float(1 - 1 / offset), 3), round(-slope / offset))
        if np.allclose(scaling.divisors(theta, head_size), divisors, rtol=1e-3):
            return scaling
    raise SystemExit(f"error: the rope_freqs of {path} are not those of Llama 3.1's kind of RoPE scaling")


def read_scaling(path: Path) -> Scaling | None:
    return from_gguf(path) if path.suffix == ".gguf" else from_config(json.loads(path.read_bytes()))
