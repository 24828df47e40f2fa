"""Writes what the download of FLUX.1 leaves, at its true widths, with weights of zero."""

import argparse
from pathlib import Path

import torch
from blank_parts import autoencoder, clip_config, save_blank, save_image_network, save_text_encoder
from diffusers import FluxTransformer2DModel
from make_flux_miniatures import LATENT_SPACE, save_t5_tokenizer, single_file
from miniature_parts import save_clip_tokenizer
from transformers import CLIPTextModel, T5Config, T5EncoderModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("variant", choices=["dev", "schnell"])
    parser.add_argument("--double-blocks", type=int, default=19)
    parser.add_argument("--single-blocks", type=int, default=38)
    parser.add_argument("--t5-layers", type=int, default=24)
    args = parser.parse_args()
    folder, dtype = args.folder, torch.bfloat16

    t5 = T5Config(
        d_model=4096,
        d_ff=10240,
        num_heads=64,
        num_layers=args.t5_layers,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
    )
    with torch.device("meta"):
        save_text_encoder(CLIPTextModel(clip_config()), folder / "text_encoder", dtype)
        save_text_encoder(T5EncoderModel(t5), folder / "text_encoder_2", dtype, shards=2)
        save_image_network(autoencoder(**LATENT_SPACE), folder / "vae", dtype)
        # The library's default widths are FLUX.1's.
        transformer = FluxTransformer2DModel(
            num_layers=args.double_blocks,
            num_single_layers=args.single_blocks,
            guidance_embeds=args.variant == "dev",
        )
        transformer.save_config(folder / "transformer")
        save_blank(single_file(transformer), folder / f"flux1-{args.variant}.safetensors", dtype)
    save_clip_tokenizer(folder / "tokenizer")
    save_t5_tokenizer(folder / "tokenizer_2")


if __name__ == "__main__":
    main()
