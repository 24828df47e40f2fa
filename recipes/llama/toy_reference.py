"""Give sharktank's toy Llama a tokenizer, and print what the toy answers in transformers, in float32.

Only the weights come from sharktank. Its own model is no reference: even in PyTorch it runs kernels that IREE
compiles. The tokenizer's words are the numbers 0 to 255, so that the server's text is its tokens.
"""

import argparse
import importlib
import json
from pathlib import Path
from typing import Any

import gguf
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM

SEED = 12345  # The default of `python -m sharktank.models.llama.toy_llama`.


def write_tokenizer(folder: Path) -> None:
    tokenizer = Tokenizer(models.WordLevel({str(n): n for n in range(256)}, unk_token="0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": "255"}), encoding="utf-8")


def in_transformers(weights: dict[str, Any], shape: Any) -> LlamaForCausalLM:
    config = LlamaConfig(
        vocab_size=shape.vocab_size,
        hidden_size=shape.embedding_length,
        intermediate_size=shape.feed_forward_length,
        num_hidden_layers=shape.block_count,
        num_attention_heads=shape.attention_head_count,
        num_key_value_heads=shape.attention_head_count_kv,
        rms_norm_eps=shape.attention_layer_norm_rms_epsilon,
        rope_theta=shape.rope_freq_base,
    )
    model = LlamaForCausalLM(config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.block_count)
    for name, weight in model.state_dict().items():
        values = weights[names.get_name(name, try_suffixes=[".weight"])].as_torch()
        if shape.rope_interleave_emb and name.endswith(("q_proj.weight", "k_proj.weight")):
            # The toy rotates neighbouring rows of a head; transformers rotates row i with row i + size/2.
            values = values.reshape(-1, shape.attn_head_dim // 2, 2, weight.shape[1]).swapaxes(1, 2)
        weight.copy_(values.reshape(weight.shape))
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the tokenizer")
    parser.add_argument("prompt", type=int, nargs="+")
    parser.add_argument("--tokens", type=int, required=True, help="how many to generate")
    parser.add_argument("--package", required=True, help="sharktank, or amdsharktank from 3.9.0 on")
    args = parser.parse_args()

    torch.set_grad_enabled(False)
    write_tokenizer(args.folder)
    weights, config = importlib.import_module(f"{args.package}.models.llama.toy_llama").generate(SEED)
    model = in_transformers(weights.flatten(), config.hp)
    answer: list[int] = []
    for _ in range(args.tokens):
        answer.append(
            int(model(torch.tensor([args.prompt + answer]), use_cache=False).logits[0, -1].argmax())
        )
    print("transformers answers:", *answer)


if __name__ == "__main__":
    main()
