"""Write a seeded two-layer Llama and its tokenizer, in the Hugging Face layout.

It has Llama 3.1's head size, grouped-query attention and RoPE scaling. Its words are the numbers 0 to 255.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM

WORDS = 256
# Chosen with the guide's prompts, so that the best token leads the next one clearly at each step.
SEED = 174


def build_model() -> LlamaForCausalLM:
    config = LlamaConfig(
        vocab_size=WORDS,
        hidden_size=512,
        intermediate_size=512,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=131_072,
        rms_norm_eps=1e-5,
        rope_theta=500_000.0,
        rope_scaling={
            "rope_type": "llama3",
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 8192,
        },
        eos_token_id=WORDS - 1,
        tie_word_embeddings=False,
    )
    model = LlamaForCausalLM(config)
    # NumPy promises never to change this generator's stream; PyTorch makes no such promise.
    random = np.random.RandomState(SEED)
    for _, weight in sorted(model.state_dict().items()):
        noise = torch.from_numpy(random.standard_normal(weight.shape))
        # Norms differ from one, so that leaving one out changes the answer.
        weight.copy_(1 + noise / 8 if weight.ndim == 1 else noise / weight.shape[1] ** 0.5)
    return model.half()


def write_tokenizer(folder: Path) -> None:
    tokenizer = Tokenizer(models.WordLevel({str(word): word for word in range(WORDS)}, unk_token="0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": str(WORDS - 1)}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    build_model().save_pretrained(args.folder)
    write_tokenizer(args.folder)


if __name__ == "__main__":
    main()
