"""Ask a shortfin server each prompt of a reference file. Exit 1 unless every answer is the same text."""

import argparse
import json
import urllib.request
from pathlib import Path


def ask(server: str, prompt: str, tokens: int) -> str:
    body = {"text": prompt, "sampling_params": {"max_completion_tokens": tokens}}
    request = urllib.request.Request(
        f"{server}/generate", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=600) as reply:
        return str(json.load(reply)["responses"][0]["responses"][0]["text"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="a JSON list of prompt, tokens and text")
    parser.add_argument("server", help="such as http://127.0.0.1:8000")
    args = parser.parse_args()

    cases = json.loads(args.reference.read_bytes())
    equal = 0
    for case in cases:
        served = ask(args.server, case["prompt"], case["tokens"])
        if served == case["text"]:
            equal += 1
            print(f"same: {served!r}")
        else:
            words = len(case["prompt"].split())
            prompt = repr(case["prompt"]) if words < 40 else f"a prompt of {words} words"
            print(f"wrong answer to {prompt}: expected {case['text']!r}, served {served!r}")
    print(f"{equal} of {len(cases)} answers equal the reference")
    if not cases or equal < len(cases):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
