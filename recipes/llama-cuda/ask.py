"""Put a question to a compiled Llama 3.1 Instruct. The answer takes the likeliest token each time."""

import argparse
from pathlib import Path

from generate import Model
from tokenizers import Tokenizer

END = "<|eot_id|>"


def turn_of(role: str) -> str:
    return f"<|start_header_id|>{role}<|end_header_id|>\n\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True, help="an IREE device, such as cuda or local-task")
    parser.add_argument("--vmfb", type=Path, required=True)
    parser.add_argument("--parameters", type=Path, required=True)
    parser.add_argument("--config", type=Path, required=True, help="written by the export")
    parser.add_argument("--tokenizer", type=Path, required=True, help="the model's tokenizer.json")
    parser.add_argument("--tokens", type=int, default=24, help="the most that the answer may have")
    parser.add_argument("question")
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(args.tokenizer))
    model = Model(args.device, args.vmfb, args.parameters, args.config)
    # The tokenizer puts <|begin_of_text|> in front.
    prompt = tokenizer.encode(turn_of("user") + args.question + END + turn_of("assistant")).ids
    answer = [int(model.prefill(prompt, args.tokens).argmax())]
    while len(answer) < args.tokens and answer[-1] != tokenizer.token_to_id(END):
        answer.append(int(model.decode(answer[-1]).argmax()))
    print("Answer:", tokenizer.decode(answer))


if __name__ == "__main__":
    main()
