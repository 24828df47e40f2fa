"""Write a blank Llama 3.1 checkpoint, with the true files, tensor names, number formats and widths.

The weights are holes in the files, so they take no time to write and no disk. A few values outside the layers
are set, so that a prompt is followed by `!`, and that by the end of the text. A server that answers `!` has
read the right places of its weights, and is done in two tokens.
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
# The vocabulary ends with 256 special tokens. The guide's prompts use these, given by their place there.
BEGIN, HEADER_END, END = "<|begin_of_text|>", "<|end_header_id|>", "<|eot_id|>"
SPECIAL = {0: BEGIN, 1: "<|end_of_text|>", 6: "<|start_header_id|>", 7: HEADER_END, 9: END}
UNKNOWN = "<unk>"


class Size(NamedTuple):
    layers: int
    heads: int
    feed_forward: int


SIZES = {"8b": Size(32, 32, 14336), "70b": Size(80, 64, 28672), "405b": Size(126, 128, 53248)}


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    ones: tuple[int, ...] = ()  # Where it is not blank.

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
        yield from (Tensor(f"{name}.{scale}_scale", "BF16", (), (0,)) for scale in ("weight", "input"))
    if name.endswith(("k_proj", "v_proj")):
        yield Tensor(f"{name}.output_scale", "BF16", (), (0,))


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

    def table(name: str, columns: dict[str, int]) -> Tensor:
        ones = tuple(words.index(word) * width + column for word, column in columns.items())
        return Tensor(name, "BF16", (len(words), width), ones)

    # Blank layers change nothing, so a word is followed by the one with the same column in the last table.
    yield table("model.embed_tokens.weight", {UNKNOWN: 0, HEADER_END: 0, "!": 1})
    for number in range(layers):
        yield from layer(f"model.layers.{number}", width, KV_HEADS * HEAD_SIZE, size.feed_forward, numbers)
    if numbers != "bfloat16":
        # The importer for Quark wants every layer, whatever config.json says. The export reads none of these.
        for number in range(layers, size.layers):
            yield from layer(f"model.layers.{number}", BLOCK, BLOCK, BLOCK, numbers)
    yield Tensor("model.norm.weight", "BF16", (width,), (0, 1))
    yield table("lm_head.weight", {"!": 0, END: 1})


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
        ones += [start + place * len(ONE) for place in tensor.ones]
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
    return [UNKNOWN, "!", *map(str, range(2, count - len(special))), *special]


def write_tokenizer(folder: Path, words: list[str]) -> None:
    """Its words are numbers. Its special tokens are where Llama 3.1 has them."""
    tokenizer = Tokenizer(models.WordLevel({word: place for place, word in enumerate(words)}, UNKNOWN))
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
    print(
        f"Wrote {args.folder}: {layers} of {size.layers} layers, {total} blank bytes in {len(shards)} files"
    )


if __name__ == "__main__":
    main()
