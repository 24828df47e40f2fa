"""Record transformers' greedy answers in float32: text, tokens, logits, and how far float16 may stray."""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

# Rounding to float16 changes a value by at most 2**-11 of it. In a model of two layers there are about 32
# roundings between a token and its logits: 14 in each layer, and 4 around them.
TWO_LAYERS = 32 * 2**-11


def logits_of(model: Any, given: list[int], answer: list[int]) -> torch.Tensor:
    """A row for the prompt's end and for each token of the answer. It uses no cache."""
    tokens = torch.tensor([given + answer], device=model.device)
    return model(tokens, use_cache=False, logits_to_keep=len(answer) + 1).logits[0]


def without_scaling(model: Any, theta: float, given: list[int], answer: list[int]) -> torch.Tensor:
    """What an export that left out RoPE scaling would compute."""
    rotary = model.model.rotary_emb
    scaled = rotary.inv_freq
    rotary.inv_freq = theta ** -(torch.arange(len(scaled), device=scaled.device) / len(scaled))
    logits = logits_of(model, given, answer)
    rotary.inv_freq = scaled
    return logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the model, in the Hugging Face layout")
    parser.add_argument("output", type=Path, help="the JSON file to write")
    parser.add_argument("--prompt", action="append", required=True, help="may be given several times")
    parser.add_argument("--tokens", type=int, required=True, help="how many to generate")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--tolerance", type=float, default=TWO_LAYERS, help="a share of the largest logit")
    parser.add_argument("--allow-ties", action="store_true", help="accept a token that rounding could change")
    args = parser.parse_args()

    torch.set_grad_enabled(False)
    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    theta = json.loads((args.folder / "config.json").read_bytes())["rope_theta"]
    model = AutoModelForCausalLM.from_pretrained(args.folder).to(args.device).float()
    cases = []
    for prompt in args.prompt:
        given = tokenizer.encode(prompt).ids
        answer: list[int] = []
        for _ in range(args.tokens):
            logits = logits_of(model, given, answer)
            answer.append(int(logits[-1].argmax()))

        text = tokenizer.decode(answer)
        tolerance = args.tolerance * float(logits.abs().max())
        best, second = logits.topk(2).values.T
        lead = float((best - second).min())
        print(f"After {len(given)} tokens: {text!r}")
        print(f"  the best token leads by {lead:.4f} or more; a logit's tolerance is {tolerance:.4f}")
        if lead <= 2 * tolerance and not args.allow_ties:
            raise SystemExit("Rounding alone could change a token of this answer. Choose another prompt.")
        cases.append(
            {"prompt": prompt, "tokens": args.tokens, "text": text, "given": given, "answer": answer}
            | {"tolerance": tolerance, "logits": logits.tolist()}
            | {"unscaled_logits": without_scaling(model, theta, given, answer[:-1]).tolist()}
        )
    args.output.write_text(json.dumps(cases))


if __name__ == "__main__":
    main()
