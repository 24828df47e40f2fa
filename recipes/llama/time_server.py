"""Time a shortfin server on one short request at a time: the best of three rounds, or fewer if it is slow."""

import argparse
import time

from compare import ask
from tokenizers import Tokenizer

# Any Llama goes on from here, and so does a model whose words are numbers.
PROMPT = "1 2 3 4 5 6 7 8"
TOKENS, ROUNDS, PATIENCE = 16, 3, 10


def timed(server: str, tokens: int) -> tuple[float, str]:
    start = time.perf_counter()
    text = ask(server, PROMPT, tokens)
    return time.perf_counter() - start, text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer", help="the server's tokenizer.json, to count the reply's tokens")
    parser.add_argument("server", help="such as http://127.0.0.1:8000")
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(args.tokenizer)
    firsts, rates = [], []
    deadline = time.monotonic() + PATIENCE
    for _ in range(ROUNDS):
        # The server replies only once, so the first token is timed by asking for no more.
        firsts.append(timed(args.server, 1)[0])
        seconds, text = timed(args.server, TOKENS)
        rates.append(len(tokenizer.encode(text, add_special_tokens=False)) / seconds)
        if time.monotonic() > deadline:
            break
    if not max(rates):
        raise SystemExit("error: the server's replies are empty")
    print(f"Seconds to the first token: {min(firsts):.4f}")
    print(f"Tokens a second: {max(rates):.3f}")


if __name__ == "__main__":
    main()
