"""Writes miniatures of FLUX.1 dev and schnell with seeded random weights, laid out as on Hugging Face."""

import argparse
import string
from pathlib import Path

import sentencepiece
import torch
from diffusers import FluxTransformer2DModel
from miniature_parts import autoencoder, clip_config, save_clip_tokenizer
from safetensors.torch import save_file
from transformers import CLIPTextModel, T5Config, T5EncoderModel, T5Tokenizer

# sharktank takes the transformer to be four times as wide as CLIP, with heads of 128. So one head it is.
CLIP_WIDTH, T5_WIDTH = 32, 64
LATENT_SPACE = {
    "latent_channels": 16,
    "scaling_factor": 0.3611,
    "shift_factor": 0.1159,
    "use_quant_conv": False,
    "use_post_quant_conv": False,
}

# sharktank reads Black Forest Labs' single file. Each of its layers joins these layers of diffusers.
DOUBLE = {
    "img_mod.lin": ["norm1.linear"],
    "img_attn.qkv": ["attn.to_q", "attn.to_k", "attn.to_v"],
    "img_attn.norm.query_norm": ["attn.norm_q"],
    "img_attn.norm.key_norm": ["attn.norm_k"],
    "img_attn.proj": ["attn.to_out.0"],
    "img_mlp.0": ["ff.net.0.proj"],
    "img_mlp.2": ["ff.net.2"],
    "txt_mod.lin": ["norm1_context.linear"],
    "txt_attn.qkv": ["attn.add_q_proj", "attn.add_k_proj", "attn.add_v_proj"],
    "txt_attn.norm.query_norm": ["attn.norm_added_q"],
    "txt_attn.norm.key_norm": ["attn.norm_added_k"],
    "txt_attn.proj": ["attn.to_add_out"],
    "txt_mlp.0": ["ff_context.net.0.proj"],
    "txt_mlp.2": ["ff_context.net.2"],
}
SINGLE = {
    "modulation.lin": ["norm.linear"],
    "linear1": ["attn.to_q", "attn.to_k", "attn.to_v", "proj_mlp"],
    "linear2": ["proj_out"],
    "norm.query_norm": ["attn.norm_q"],
    "norm.key_norm": ["attn.norm_k"],
}
OUTER = {
    "img_in": ["x_embedder"],
    "txt_in": ["context_embedder"],
    "time_in.in_layer": ["time_text_embed.timestep_embedder.linear_1"],
    "time_in.out_layer": ["time_text_embed.timestep_embedder.linear_2"],
    "vector_in.in_layer": ["time_text_embed.text_embedder.linear_1"],
    "vector_in.out_layer": ["time_text_embed.text_embedder.linear_2"],
    "final_layer.adaLN_modulation.1": ["norm_out.linear"],
    "final_layer.linear": ["proj_out"],
}
GUIDANCE = {
    "guidance_in.in_layer": ["time_text_embed.guidance_embedder.linear_1"],
    "guidance_in.out_layer": ["time_text_embed.guidance_embedder.linear_2"],
}


def single_file(transformer: FluxTransformer2DModel) -> dict[str, torch.Tensor]:
    double, single = transformer.transformer_blocks, transformer.single_transformer_blocks
    tensors = {}
    for prefix, module, layers in [
        ("", transformer, OUTER | GUIDANCE if transformer.config.guidance_embeds else OUTER),
        *((f"double_blocks.{index}.", block, DOUBLE) for index, block in enumerate(double)),
        *((f"single_blocks.{index}.", block, SINGLE) for index, block in enumerate(single)),
    ]:
        weights = module.state_dict()
        for layer, sources in layers.items():
            kinds = {"scale": "weight"} if layer.endswith("_norm") else {"weight": "weight", "bias": "bias"}
            for kind, source_kind in kinds.items():
                joined = torch.cat([weights[f"{source}.{source_kind}"] for source in sources])
                # Here the two layouts hold the shift and the scale in opposite order.
                swapped = "adaLN" in layer
                tensors[f"{prefix}{layer}.{kind}"] = joined.roll(len(joined) // 2, 0) if swapped else joined
    return tensors


def save_t5_tokenizer(folder: Path) -> None:
    """One token for each printable character, so that no vocabulary has to be downloaded."""
    folder.mkdir(parents=True)
    with (folder / "spiece.model").open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([string.ascii_letters + string.digits + string.punctuation]),
            model_writer=model,
            model_type="char",
            character_coverage=1.0,
            pad_id=0,
            eos_id=1,
            unk_id=2,
            bos_id=-1,
            minloglevel=2,
        )
    T5Tokenizer(model.name, extra_ids=0, model_max_length=512, legacy=True).save_pretrained(folder)


def amplify_prompt(t5: T5EncoderModel, transformer: FluxTransformer2DModel) -> None:
    """As drawn, the weights all but ignore the prompt, and a broken text encoder would go unnoticed."""
    t5.shared.weight.data[t5.config.pad_token_id] = 0
    transformer.transformer_blocks[0].attn.add_v_proj.weight.data *= 32
    transformer.time_text_embed.text_embedder.linear_2.weight.data *= 8


def save_miniature(folder: Path, variant: str) -> None:
    # The transformer is drawn last, so that the variants share all other weights, as the real ones do.
    torch.manual_seed(0)
    t5 = T5Config(
        vocab_size=128,
        d_model=T5_WIDTH,
        d_kv=16,
        d_ff=128,
        num_layers=2,
        num_heads=4,
        feed_forward_proj="gated-gelu",
    )
    networks = {
        "text_encoder": CLIPTextModel(clip_config(CLIP_WIDTH, heads=2)),
        "text_encoder_2": T5EncoderModel(t5),
        "vae": autoencoder(**LATENT_SPACE),
        "transformer": FluxTransformer2DModel(
            num_layers=1,
            num_single_layers=1,
            num_attention_heads=1,
            joint_attention_dim=T5_WIDTH,
            pooled_projection_dim=CLIP_WIDTH,
            guidance_embeds=variant == "dev",
        ),
    }
    amplify_prompt(networks["text_encoder_2"], networks["transformer"])
    for name, network in networks.items():
        # Stored as served, so that the server and the reference have the very same weights.
        network.bfloat16().save_pretrained(folder / name)
    save_file(single_file(networks["transformer"]), folder / f"flux1-{variant}.safetensors")
    save_clip_tokenizer(folder / "tokenizer")
    save_t5_tokenizer(folder / "tokenizer_2")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets the folders dev and schnell")
    folder = parser.parse_args().folder
    for variant in ("dev", "schnell"):
        save_miniature(folder / variant, variant)


if __name__ == "__main__":
    main()
