"""Run limits.py with one prompt in a request. Release 3.6.0 pads a list of prompts to its longest."""

from concurrent.futures import ThreadPoolExecutor

import limits

ask_together = limits.must_answer


def ask_singly(server: str, prompts: list[str], plain_text: bool, what: str) -> None:
    """The requests go at once, so the server still makes one batch of them."""
    with ThreadPoolExecutor(len(prompts)) as pool:
        asked = [pool.submit(ask_together, server, [prompt], plain_text, what) for prompt in prompts]
    for request in asked:
        request.result()


if __name__ == "__main__":
    limits.must_answer = ask_singly
    limits.main()
