"""Writes a miniature of SDXL with seeded random weights, laid out as on Hugging Face."""

import argparse
from pathlib import Path

import torch
from diffusers import EulerDiscreteScheduler, UNet2DConditionModel
from miniature_parts import autoencoder, clip_config, save_clip_tokenizer
from transformers import CLIPTextModel, CLIPTextModelWithProjection


def unet() -> UNet2DConditionModel:
    return UNet2DConditionModel(
        sample_size=128,
        block_out_channels=(16, 32),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        layers_per_block=1,
        norm_num_groups=8,
        attention_head_dim=(1, 1),
        use_linear_projection=True,
        cross_attention_dim=768 + 1280,
        addition_embed_type="text_time",
        addition_time_embed_dim=16,
        projection_class_embeddings_input_dim=1280 + 6 * 16,
    )


def save_tokenizers_and_scheduler(folder: Path) -> None:
    for name in ("tokenizer", "tokenizer_2"):
        save_clip_tokenizer(folder / name)
    EulerDiscreteScheduler(
        beta_schedule="scaled_linear",
        beta_start=0.00085,
        beta_end=0.012,
        timestep_spacing="leading",
        steps_offset=1,
    ).save_pretrained(folder / "scheduler")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    torch.manual_seed(0)
    # The server fixes the text encoders' widths, so only their depth shrinks.
    networks = {
        "text_encoder": CLIPTextModel(clip_config(768, heads=12)),
        "text_encoder_2": CLIPTextModelWithProjection(clip_config(1280, heads=20, activation="gelu")),
        "unet": unet(),
        "vae": autoencoder(scaling_factor=0.13025),
    }
    for name, network in networks.items():
        # Stored as served, so that the server and the reference have the very same weights.
        network.half().save_pretrained(folder / name)
    save_tokenizers_and_scheduler(folder)


if __name__ == "__main__":
    main()
