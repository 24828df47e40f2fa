"""Write a blank Llama 3.1 checkpoint, with the published one's files, tensor names, number formats and widths.

The weights are holes in the files, so they take no time to write and no disk. Blank weights score every token
alike, which gives the first, `!`. A few values are set so that the end of the text follows it: a server that
reads its weights answers `!`, and stops.
"""

import argparse
import json
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer, models, pre_tokenizers, processors

HEAD_SIZE, KV_HEADS, SHARD_BYTES = 128, 8, 5 * 10**9
BLOCK = 32  # In MXFP4, this many values share a scale.
BYTES = {"BF16": 2, "F8_E4M3": 1, "U8": 1}
ONE = b"\x80\x3f"  # In bfloat16.
# The vocabulary ends with 256 special tokens. These are those that the guide's prompts use, by their place there.
BEGIN, END = "<|begin_of_text|>", "<|eot_id|>"
SPECIAL = {0: BEGIN, 1: "<|end_of_text|>", 6: "<|start_header_id|>", 7: "<|end_header_id|>", 9: END}


class Size(NamedTuple):
    layers: int
    heads: int
    feed_forward: int


SIZES = {"8b": Size(32, 32, 14336), "70b": Size(80, 64, 28672), "405b": Size(126, 128, 53248)}


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    one_at: int | None = None  # The only value that is not blank.

    @property
    def size(self) -> int:
        return math.prod(self.shape) * BYTES[self.dtype]


def projection(name: str, rows: int, columns: int, numbers: str) -> Iterator[Tensor]:
    """The quantised layouts are those that sharktank's importer for Quark reads."""
    if numbers == "bfloat16":
        yield Tensor(f"{name}.weight", "BF16", (rows, columns))
        return
    if numbers == "mxfp4":
        yield Tensor(f"{name}.weight", "U8", (rows, columns // 2))
        yield Tensor(f"{name}.weight_scale", "U8", (rows, columns // BLOCK))
    else:
        yield Tensor(f"{name}.weight", "F8_E4M3", (rows, columns))
        yield from (Tensor(f"{name}.{scale}_scale", "BF16", (), 0) for scale in ("weight", "input"))
    if name.endswith(("k_proj", "v_proj")):
        yield Tensor(f"{name}.output_scale", "BF16", (), 0)


def layer(name: str, width: int, kv_width: int, feed_forward: int, numbers: str) -> Iterator[Tensor]:
    for letter, rows in zip("qkvo", (width, kv_width, kv_width, width), strict=True):
        yield from projection(f"{name}.self_attn.{letter}_proj", rows, width, numbers)
    yield from projection(f"{name}.mlp.gate_proj", feed_forward, width, numbers)
    yield from projection(f"{name}.mlp.up_proj", feed_forward, width, numbers)
    yield from projection(f"{name}.mlp.down_proj", width, feed_forward, numbers)
    yield Tensor(f"{name}.input_layernorm.weight", "BF16", (width,))
    yield Tensor(f"{name}.post_attention_layernorm.weight", "BF16", (width,))


def tensors(size: Size, layers: int, words: list[str], numbers: str) -> Iterator[Tensor]:
    width = size.heads * HEAD_SIZE
    yield Tensor("model.embed_tokens.weight", "BF16", (len(words), width), 0)
    for number in range(layers):
        yield from layer(f"model.layers.{number}", width, KV_HEADS * HEAD_SIZE, size.feed_forward, numbers)
    if numbers != "bfloat16":
        # The importer for Quark wants every layer, whatever config.json says. The export reads none of these.
        for number in range(layers, size.layers):
            yield from layer(f"model.layers.{number}", BLOCK, BLOCK, BLOCK, numbers)
    yield Tensor("model.norm.weight", "BF16", (width,), 0)
    yield Tensor("lm_head.weight", "BF16", (len(words), width), words.index(END) * width)


def in_shards(everything: Iterator[Tensor]) -> list[list[Tensor]]:
    shards: list[list[Tensor]] = [[]]
    for tensor in everything:
        if sum(other.size for other in shards[-1]) + tensor.size > SHARD_BYTES:
            shards.append([])
        shards[-1].append(tensor)
    return shards


def write_shard(path: Path, shard: list[Tensor]) -> None:
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    end, ones = 0, []
    for tensor in shard:
        start, end = end, end + tensor.size
        header[tensor.name] = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": [start, end]}
        if tensor.one_at is not None:
            ones.append(start + tensor.one_at * len(ONE))
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        data = file.write(struct.pack("<Q", len(text)) + text)
        for place in ones:
            file.seek(data + place)
            file.write(ONE)
        file.truncate(data + end)


def vocabulary(count: int) -> list[str]:
    special = [SPECIAL.get(place, f"<|reserved_{place}|>") for place in range(256)]
    return ["!", *map(str, range(1, count - len(special))), *special]


def write_tokenizer(folder: Path, words: list[str]) -> None:
    """Its words are numbers, and any other word is 1. Its special tokens are where Llama 3.1 has them."""
    tokenizer = Tokenizer(models.WordLevel({word: place for place, word in enumerate(words)}, unk_token="1"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(list(SPECIAL.values()))
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{BEGIN} $A", special_tokens=[(BEGIN, words.index(BEGIN))]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": BEGIN, "eos_token": END}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def configuration(size: Size, layers: int, words: list[str]) -> dict[str, object]:
    return {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "torch_dtype": "bfloat16",
        "num_hidden_layers": layers,
        "hidden_size": size.heads * HEAD_SIZE,
        "intermediate_size": size.feed_forward,
        "num_attention_heads": size.heads,
        "num_key_value_heads": KV_HEADS,
        "vocab_size": len(words),
        "bos_token_id": words.index(BEGIN),
        "eos_token_id": words.index(END),
        "tie_word_embeddings": False,
        "rms_norm_eps": 1e-5,
        "max_position_embeddings": 131072,
        "rope_theta": 500000.0,
        "rope_scaling": {
            "rope_type": "llama3",
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 8192,
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", choices=SIZES, required=True)
    parser.add_argument("--layers", type=int, help="all of them, unless given")
    parser.add_argument("--vocabulary", type=int, default=128256)
    parser.add_argument("--numbers", choices=["bfloat16", "fp8", "mxfp4"], default="bfloat16")
    args = parser.parse_args()
    size, words = SIZES[args.size], vocabulary(args.vocabulary)
    layers = size.layers if args.layers is None else args.layers
    if not 1 <= layers <= size.layers:
        parser.error(f"--layers must be from 1 to {size.layers}")

    args.folder.mkdir(parents=True, exist_ok=True)
    shards = in_shards(tensors(size, layers, words, args.numbers))
    for number, shard in enumerate(shards, 1):
        write_shard(args.folder / f"model-{number:05}-of-{len(shards):05}.safetensors", shard)
    (args.folder / "config.json").write_text(json.dumps(configuration(size, layers, words), indent=2))
    write_tokenizer(args.folder, words)
    total = sum(tensor.size for shard in shards for tensor in shard)
    print(f"Wrote {args.folder}: {layers} of {size.layers} layers, {total} blank bytes in {len(shards)} files")


if __name__ == "__main__":
    main()
