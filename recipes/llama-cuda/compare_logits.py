"""Compare generated logits with PyTorch's. Exit 1 unless every logit of every prompt is close."""

import argparse
import json
from pathlib import Path

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logits", type=Path, help="written by generate.py")
    parser.add_argument("reference", type=Path, help="written by reference_logits.py")
    parser.add_argument("--unscaled", action="store_true", help="with PyTorch's when it has no RoPE scaling")
    args = parser.parse_args()

    cases = json.loads(args.reference.read_bytes())
    actual = np.load(args.logits)
    wanted = np.array([case["unscaled_logits" if args.unscaled else "logits"] for case in cases])
    if actual.shape != wanted.shape:
        raise SystemExit(f"There are {actual.shape} logits, and PyTorch has {wanted.shape}")
    close = 0
    for case, ours, theirs in zip(cases, actual, wanted, strict=True):
        equal = int((ours.argmax(axis=1) == theirs.argmax(axis=1)).sum())
        error = float(np.abs(ours - theirs).max())
        # Asked this way round, a NaN is not close.
        within = error <= case["tolerance"]
        close += within
        print(
            f"After {len(case['given'])} tokens: {equal} of {len(theirs)} tokens equal;",
            f"the largest error of a logit is {error:.4f},",
            f"{'within' if within else 'beyond'} the tolerance of {case['tolerance']:.4f}",
        )
    print(f"{close} of {len(cases)} answers agree with PyTorch's")
    if close < len(cases):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
