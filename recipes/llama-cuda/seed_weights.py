"""Fill a checkpoint from blank_llama.py with random weights, from a fixed seed, and give it an index."""

import argparse
import json
import math
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from import_llama import VALUES_AT_ONCE, Tensor, tensors_in


def fill(tensor: Tensor) -> None:
    random = np.random.default_rng(zlib.crc32(tensor.name.encode()))
    total = math.prod(tensor.shape)
    with tensor.shard.open("r+b") as file:
        file.seek(tensor.start)
        for first in range(0, total, VALUES_AT_ONCE):
            noise = random.standard_normal(min(VALUES_AT_ONCE, total - first), np.float32)
            # Norms differ from one, so that leaving one out changes the answer.
            values = 1 + noise / 8 if len(tensor.shape) == 1 else noise * 0.02
            file.write((values.view("<u4") >> 16).astype("<u2").tobytes())  # bfloat16 is the upper half.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    tensors = [tensor for shard in sorted(args.folder.glob("*.safetensors")) for tensor in tensors_in(shard)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, tensors))
    index = {"metadata": {}, "weight_map": {tensor.name: tensor.shard.name for tensor in tensors}}
    (args.folder / "model.safetensors.index.json").write_text(json.dumps(index))
    print(f"Seeded {sum(math.prod(tensor.shape) for tensor in tensors)} weights in {len(tensors)} tensors")


if __name__ == "__main__":
    main()
