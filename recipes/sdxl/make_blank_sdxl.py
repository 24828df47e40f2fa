"""Writes what the download of SDXL base 1.0 leaves, at its true size, with weights of zero."""

import argparse
from pathlib import Path

import torch
from blank_parts import autoencoder, clip_config, save_image_network, save_text_encoder
from diffusers import UNet2DConditionModel
from make_sdxl_miniature import save_tokenizers_and_scheduler
from transformers import CLIPTextModel, CLIPTextModelWithProjection


def unet() -> UNet2DConditionModel:
    return UNet2DConditionModel(
        sample_size=128,
        block_out_channels=(320, 640, 1280),
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        transformer_layers_per_block=(1, 2, 10),
        attention_head_dim=(5, 10, 20),
        use_linear_projection=True,
        cross_attention_dim=768 + 1280,
        addition_embed_type="text_time",
        addition_time_embed_dim=256,
        projection_class_embeddings_input_dim=1280 + 6 * 256,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    with torch.device("meta"):
        large = CLIPTextModelWithProjection(clip_config(1280, layers=32, activation="gelu"))
        save_text_encoder(CLIPTextModel(clip_config()), folder / "text_encoder", torch.float32)
        save_text_encoder(large, folder / "text_encoder_2", torch.float32)
        save_image_network(unet(), folder / "unet", torch.float32)
        save_image_network(autoencoder(scaling_factor=0.13025), folder / "vae", torch.float32)
    save_tokenizers_and_scheduler(folder)


if __name__ == "__main__":
    main()
