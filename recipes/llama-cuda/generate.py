"""Run a compiled sharktank Llama through IREE's runtime alone, on the prompts of a reference.

One prefill call reads a prompt. Each later token is one decode call, which sees the earlier tokens only
through the paged cache on the device. It is given the reference's token, so that every row of logits can be
compared, even after a near tie that rounding decided the other way.
"""

import argparse
import json
import math
import time
from pathlib import Path
from typing import Any

import iree.runtime as iree
import numpy as np
from numpy.typing import NDArray


class Model:
    """A program exported with batch size 1, with its weights, on one device."""

    def __init__(self, device: str, program: Path, weights: Path, config: Path) -> None:
        self.layout = json.loads(config.read_bytes())["paged_kv_cache"]
        self.device = iree.get_device(device)
        instance = iree.VmInstance()
        parameters = iree.ParameterIndex()
        # With `parameters.load`, which maps the file, 2.5 GB had not reached an H200 after three minutes.
        with weights.open("rb") as file:
            parameters.load_from_file_handle(iree.FileHandle.wrap_fd(file.fileno()), "gguf")
        self.module = iree.VmModule.mmap(instance, str(program))
        modules = [
            iree.create_io_parameters_module(instance, parameters.create_provider(scope="model")),
            iree.create_hal_module(instance, self.device),
            self.module,
        ]
        self.context = iree.VmContext(instance, modules)

    def prefill(self, prompt: list[int], room: int) -> NDArray[np.float16]:
        """Start a text that can grow by `room` tokens. Gives the logits of the token after the prompt."""
        stride = self.layout["block_seq_stride"]
        # The program is exported for two pages or more, and page 0 is kept for padding.
        self.pages = list(range(1, 1 + max(2, math.ceil((len(prompt) + room) / stride))))
        self.length = len(prompt)
        self.wipe_cache()
        padded = prompt + [0] * (len(self.pages) * stride - len(prompt))
        return self.logits("prefill_bs1", len(prompt) - 1, [padded], [len(prompt)])

    def decode(self, token: int) -> NDArray[np.float16]:
        """Add a token to the text. Gives the logits of the next."""
        position, self.length = self.length, self.length + 1
        return self.logits("decode_bs1", 0, [[token]], [position + 1], [position])

    def wipe_cache(self) -> None:
        (page_size,) = self.layout["paged_kv_block_size_elements_per_device"]
        blank = np.zeros((len(self.pages) + 1, page_size), self.layout["kv_cache_dtype"])
        self.cache = iree.asdevicearray(self.device, blank)

    def logits(self, function: str, row: int, *arguments: list[Any]) -> NDArray[np.float16]:
        call = iree.FunctionInvoker(self.context, self.device, self.module.lookup_function(function))
        result = call(*(np.array(argument, np.int64) for argument in (*arguments, [self.pages])), self.cache)
        return np.array(result.to_host()[0, row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True, help="an IREE device, such as cuda or local-task")
    parser.add_argument("--vmfb", type=Path, required=True)
    parser.add_argument("--parameters", type=Path, required=True)
    parser.add_argument("--config", type=Path, required=True, help="written by the export")
    parser.add_argument("--reference", type=Path, required=True, help="written by reference_logits.py")
    parser.add_argument("--output", type=Path, required=True, help="a .npy file for the logits")
    parser.add_argument("--forget", action="store_true", help="wipe the cache after prefill, to go wrong")
    args = parser.parse_args()

    model, answers = Model(args.device, args.vmfb, args.parameters, args.config), []
    for case in json.loads(args.reference.read_bytes()):
        prompt, follow = case["given"], case["answer"][:-1]
        started = time.monotonic()
        rows = [model.prefill(prompt, len(follow))]
        if args.forget:
            model.wipe_cache()
        read = time.monotonic()
        rows += map(model.decode, follow)
        each = 1000 * (time.monotonic() - read) / max(1, len(follow))
        print(
            f"On {args.device}: prefill of {len(prompt)} tokens in {read - started:.2f} s,",
            f"then {len(follow)} decode steps of {each:.1f} ms",
        )
        answers.append(rows)
    np.save(args.output, np.array(answers))


if __name__ == "__main__":
    main()
