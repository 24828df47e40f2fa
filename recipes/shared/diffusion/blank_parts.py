"""The parts that the blank checkpoints of SDXL and FLUX.1 have in common. All weights are zero."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL
from transformers import CLIPTextConfig

FORMATS = {torch.float32: "F32", torch.bfloat16: "BF16"}


def save_blank(tensors: Mapping[str, torch.Tensor], path: Path, dtype: torch.dtype) -> int:
    """A safetensors header and then a hole, which reads as zeros and takes no disk. Gives the hole's size."""
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + tensor.numel() * dtype.itemsize
        header[name] = {"dtype": FORMATS[dtype], "shape": list(tensor.shape), "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(file.tell() + end)
    print(f"{path}: {len(tensors)} tensors, {end // dtype.itemsize:,} parameters")
    return end


def save_text_encoder(network: Any, folder: Path, dtype: torch.dtype, shards: int = 1) -> None:
    """As transformers lays it out."""
    network.config.architectures, network.config.torch_dtype = [type(network).__name__], dtype
    network.config.save_pretrained(folder)
    tensors = list(network.named_parameters())
    if shards == 1:
        save_blank(dict(tensors), folder / "model.safetensors", dtype)
        return
    files = {
        f"model-{index + 1:05}-of-{shards:05}.safetensors": dict(
            tensors[len(tensors) * index // shards : len(tensors) * (index + 1) // shards]
        )
        for index in range(shards)
    }
    size = sum(save_blank(shard, folder / file, dtype) for file, shard in files.items())
    places = {name: file for file, shard in files.items() for name in shard}
    listing = {"metadata": {"total_size": size}, "weight_map": places}
    (folder / "model.safetensors.index.json").write_text(json.dumps(listing))


def save_image_network(network: Any, folder: Path, dtype: torch.dtype) -> None:
    """As diffusers lays it out."""
    network.save_config(folder)
    save_blank(network.state_dict(), folder / "diffusion_pytorch_model.safetensors", dtype)


def clip_config(width: int = 768, layers: int = 12, activation: str = "quick_gelu") -> CLIPTextConfig:
    return CLIPTextConfig(
        hidden_size=width,
        projection_dim=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        hidden_act=activation,
        # As published. They are not the tokenizer's, and an end token of 2 makes CLIP pool in another way.
        bos_token_id=0,
        pad_token_id=1,
        eos_token_id=2,
    )


def autoencoder(**latent_space: Any) -> AutoencoderKL:
    return AutoencoderKL(
        sample_size=1024,
        block_out_channels=(128, 256, 512, 512),
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        layers_per_block=2,
        **latent_space,
    )
