"""Drive a shortfin server to the limits in its config.json. Exit 1 unless it holds there."""

import argparse
import json
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ANSWER_TOKENS = 4
# Each earlier request may have cost the cache a page for good.
SPARE_PAGES = 8


def post(server: str, prompts: list[str]) -> tuple[int, str]:
    text = prompts if len(prompts) > 1 else prompts[0]  # 3.6.0 can fail on a list of one.
    body = {"text": text, "sampling_params": {"max_completion_tokens": ANSWER_TOKENS}}
    request = urllib.request.Request(
        f"{server}/generate", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    # The server frees a request's slot and pages only after it has replied.
    time.sleep(1)
    try:
        with urllib.request.urlopen(request, timeout=600) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()
    except OSError as error:
        raise SystemExit(f"error: the server gave no reply: {error}") from None


def must_answer(server: str, prompts: list[str], plain_text: bool, what: str) -> None:
    if plain_text:  # That server takes one prompt in a request, and batches those that come together.
        with ThreadPoolExecutor(len(prompts)) as pool:
            replies = list(pool.map(lambda prompt: post(server, [prompt]), prompts))
        answers = sum(status == 200 and text.startswith("data: ") for status, text in replies)
    else:
        status, text = post(server, prompts)
        replies = [(status, text)]
        # A prompt that failed inside the server still gets HTTP 200, with no answer.
        answers = (
            sum(len(each["responses"]) for each in json.loads(text)["responses"]) if status == 200 else 0
        )
    if answers != len(prompts):
        ends = [(status, text[-200:]) for status, text in replies]
        raise SystemExit(f"error: {what} got {answers} of {len(prompts)} answers: {ends}")
    print(f"Answered: {what}")


def must_refuse(server: str, prompts: list[str], code: str, what: str) -> None:
    status, text = post(server, prompts)
    if status != 503 or json.loads(text).get("code") != code:
        raise SystemExit(f"error: {what} should get 503 {code}, and got {status}: {text[-200:]}")
    print(f"Refused with 503 {code}: {what}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="the config.json that the export wrote")
    parser.add_argument("server", help="such as http://127.0.0.1:8000")
    parser.add_argument("--refusals", nargs="+", default=[], choices=["QUEUE_FULL", "KVCACHE_PAGES_FULL"])
    parser.add_argument(
        "--plain-text", action="store_true", help="for release 3.1.0, which has no JSON reply"
    )
    args = parser.parse_args()

    config = json.loads(args.config.read_bytes())
    page, cache = (config["paged_kv_cache"][key] for key in ("block_seq_stride", "device_block_count"))
    context, slots = config["max_seq_len"] // page - 1, max(config["decode_batch_sizes"])

    def prompt(pages: int) -> str:
        """Each word is a token. The last page keeps room for the answer, and what the tokenizer adds."""
        return " ".join(["the"] * (pages * page - 2 * ANSWER_TOKENS))

    longest = min(cache - SPARE_PAGES, context)
    must_answer(args.server, [prompt(longest)], args.plain_text, f"the longest prompt, of {longest} pages")
    if slots > 1:
        batch = [prompt(min(longest, cache - SPARE_PAGES - (slots - 1))), *[prompt(1)] * (slots - 1)]
        must_answer(args.server, batch, args.plain_text, f"a full batch of {slots}")
    if "KVCACHE_PAGES_FULL" in args.refusals:
        must_refuse(args.server, [prompt(cache)], "KVCACHE_PAGES_FULL", f"a prompt of {cache} pages")
    if "QUEUE_FULL" in args.refusals:
        must_refuse(args.server, [prompt(1)] * (slots + 1), "QUEUE_FULL", f"a batch of {slots + 1}")
    must_answer(args.server, [prompt(1)], args.plain_text, "a short prompt afterwards")
    print("The server holds at its limits.")


if __name__ == "__main__":
    main()
