"""Turn a Hugging Face Llama checkpoint into one GGUF file in float16, laid out as llama.cpp does it.

It holds a few rows of one tensor at a time, whatever the model's size, and leaves blank rows as holes in the
file. The file has no tokenizer: the server reads tokenizer.json.
"""

import argparse
import errno
import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from rope_scaling import from_config, rope_settings

VALUES_AT_ONCE = 2**22
# NumPy has no bfloat16, so that is read as its bits.
STORED_AS = {"BF16": np.dtype("<u2"), "F16": np.dtype("<f2"), "F32": np.dtype("<f4")}


class Tensor(NamedTuple):
    name: str
    shard: Path
    start: int
    dtype: str
    shape: list[int]

    @property
    def written_as(self) -> np.dtype[Any]:
        return np.dtype("<f4" if len(self.shape) == 1 else "<f2")


def read_config(folder: Path) -> dict[str, Any]:
    """The model's configuration, with what it may leave implied written out."""
    config = {k: v for k, v in json.loads((folder / "config.json").read_bytes()).items() if v is not None}
    if "LlamaForCausalLM" not in (found := config.get("architectures", [])):
        raise SystemExit(f"error: only LlamaForCausalLM is imported, and this model is {found}")
    heads = config["num_attention_heads"]
    return {"head_dim": config["hidden_size"] // heads, "num_key_value_heads": heads} | config


def tensors_in(shard: Path) -> Iterator[Tensor]:
    """safetensors itself maps a file whole, and so can't open one that is larger than memory."""
    size = shard.stat().st_size
    with shard.open("rb") as file:
        data = 8 + int.from_bytes(file.read(8), "little")
        if data > size:
            raise SystemExit(f"error: {shard} is cut short, or is no safetensors file; download it again")
        header = json.loads(file.read(data - 8))
    header.pop("__metadata__", None)
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        if data + end > size:
            raise SystemExit(f"error: {shard} is cut short; download it again")
        if entry["dtype"] not in STORED_AS:
            raise SystemExit(f"error: {name} is {entry['dtype']}, and quantised weights are not imported")
        yield Tensor(name, shard, data + start, entry["dtype"], entry["shape"])


def find_tensors(folder: Path, config: dict[str, Any]) -> dict[str, Tensor]:
    """By their names in GGUF."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    found = {}
    for shard in sorted(folder.glob("*.safetensors")):
        for tensor in tensors_in(shard):
            if tensor.name.endswith(".inv_freq"):  # Old checkpoints store what the configuration implies.
                continue
            if not (name := names.get_name(tensor.name, try_suffixes=[".weight"])):
                raise SystemExit(
                    f"error: {shard} has {tensor.name}, which sharktank's Llama has no place for"
                )
            found[name] = tensor
    if config.get("tie_word_embeddings") and "token_embd.weight" in found:
        found["output.weight"] = found["token_embd.weight"]
    # Nine to a layer, the embedding, the last norm and the output.
    if len(found) != (wanted := 9 * config["num_hidden_layers"] + 3):
        raise SystemExit(
            f"error: {folder}/*.safetensors hold {len(found)} tensors, and config.json calls for {wanted}"
        )
    return found


def describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_uint32("llama.vocab_size", config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(rope_settings(config)["rope_theta"])
    writer.add_rope_dimension_count(config["head_dim"])


def is_hole(file: int, start: int, size: int) -> bool:
    try:
        return os.lseek(file, start, os.SEEK_DATA) >= start + size
    except OSError as error:
        return error.errno == errno.ENXIO  # No data follows.


def pieces(tensor: Tensor, head_size: int) -> Iterator[tuple[int, Any]]:
    """Runs of converted values that are not all blank, each with its place in the tensor."""
    stored, total = STORED_AS[tensor.dtype], math.prod(tensor.shape)
    head = head_size * tensor.shape[-1]
    step = max(1, VALUES_AT_ONCE // head) * head
    with tensor.shard.open("rb", buffering=0) as file:
        for first in range(0, total, step):
            start, size = tensor.start + first * stored.itemsize, min(step, total - first) * stored.itemsize
            if is_hole(file.fileno(), start, size):
                continue
            values = np.frombuffer(os.pread(file.fileno(), size, start), stored)
            if not values.any():
                continue
            if tensor.dtype == "BF16":  # The upper half of a float32.
                values = (values.astype("<u4") << 16).view("<f4")
            if tensor.name.endswith(("q_proj.weight", "k_proj.weight")):
                # transformers rotates row i of a head with row i + size/2; GGUF rotates neighbours.
                values = values.reshape(-1, 2, head_size // 2, tensor.shape[-1]).swapaxes(1, 2)
            values = values.astype(tensor.written_as)
            if not np.isfinite(values).all():
                raise SystemExit(f"error: {tensor.name} has a value that float16 can't hold")
            yield first, values


def convert(config: dict[str, Any], tensors: dict[str, Tensor], output: Path) -> None:
    writer = gguf.GGUFWriter(output, "llama")
    describe(writer, config)
    divisors = b""
    if scaling := from_config(config):
        values = scaling.divisors(rope_settings(config)["rope_theta"], config["head_dim"]).astype("<f4")
        writer.add_tensor_info("rope_freqs.weight", values.shape, values.dtype, values.nbytes)
        divisors = values.tobytes()
    sizes = {name: math.prod(tensor.shape) * tensor.written_as.itemsize for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        writer.add_tensor_info(name, tensor.shape, tensor.written_as, sizes[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()

    def aligned(size: int) -> int:
        return int(writer.ggml_pad(size, writer.data_alignment))

    with output.open("r+b") as file:
        start = file.seek(aligned(output.stat().st_size))
        start += aligned(file.write(divisors))
        for name, tensor in tensors.items():
            for first, values in pieces(tensor, config["head_dim"]):
                file.seek(start + first * values.itemsize)
                file.write(values.tobytes())
            start += aligned(sizes[name])
        file.truncate(start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds config.json and the .safetensors files")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    args = parser.parse_args()

    # What is not yet written reads as blank weights, so half a file must never have the final name.
    unfinished = args.output.with_name(args.output.name + ".part")
    try:
        config = read_config(args.folder)
        convert(config, find_tensors(args.folder, config), unfinished)
        unfinished.replace(args.output)
    except OSError as error:
        raise SystemExit(f"error: {error}") from None
    except json.JSONDecodeError as error:
        raise SystemExit(f"error: config.json or a header in {args.folder} is not JSON: {error}") from None
    except KeyError as error:
        raise SystemExit(f"error: config.json or a header in {args.folder} has no {error}") from None
    finally:
        unfinished.unlink(missing_ok=True)
    layers, context = config["num_hidden_layers"], config["max_position_embeddings"]
    print(f"Wrote {args.output}: {layers} layers in float16, for a context of {context} tokens")


if __name__ == "__main__":
    main()
