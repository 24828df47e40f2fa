"""The importer, the blank checkpoints and the RoPE scaling, read back with the formats' own libraries."""

import importlib
import json
import math
import os
import sys
from pathlib import Path

import gguf
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from tokenizers import Tokenizer

SCRIPTS = Path(__file__).parents[2] / "recipes/shared/llama"
LLAMA_3_1 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}
WIDTH, HEAD = 128, 64
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "hidden_size": WIDTH,
    "intermediate_size": 24,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "vocab_size": 300,
    "max_position_embeddings": 131072,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500000.0,
}
SHAPES = {
    "lm_head": (300, WIDTH),
    "model.embed_tokens": (300, WIDTH),
    "model.norm": (WIDTH,),
    **{f"model.layers.0.{name}_layernorm": (WIDTH,) for name in ("input", "post_attention")},
    **{f"model.layers.0.self_attn.{letter}_proj": (WIDTH, WIDTH) for letter in "qkvo"},
    **{f"model.layers.0.mlp.{name}_proj": (24, WIDTH) for name in ("gate", "up")},
    "model.layers.0.mlp.down_proj": (WIDTH, 24),
}
RANDOM = np.random.default_rng(0)
WEIGHTS = {f"{name}.weight": RANDOM.standard_normal(shape, np.float32) for name, shape in SHAPES.items()}


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Runs a script in an empty folder, and gives its module."""

    def script(name, *arguments):
        module = importlib.import_module(name)
        if arguments:
            monkeypatch.setattr(sys, "argv", [name, *arguments])
            module.main()
        return module

    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.chdir(tmp_path)
    return script


def checkpoint(weights=WEIGHTS, **config):
    """In two shards, in hf/."""
    Path("hf").mkdir()
    Path("hf/config.json").write_text(json.dumps(CONFIG | config))
    for half in (0, 1):
        save_file(dict(list(weights.items())[half::2]), f"hf/{half}.safetensors")


def imported(script):
    script("import_llama", "hf", "model.gguf")
    return {tensor.name: tensor.data for tensor in gguf.GGUFReader("model.gguf").tensors}


@pytest.mark.parametrize("values_at_once", [1, 2**22])
def test_the_values_arrive_whether_a_tensor_is_one_piece_or_many(script, monkeypatch, values_at_once):
    monkeypatch.setattr(script("import_llama"), "VALUES_AT_ONCE", values_at_once)
    embedding = WEIGHTS["model.embed_tokens.weight"].copy()
    embedding[HEAD : 2 * HEAD] = 0
    checkpoint(WEIGHTS | {"model.embed_tokens.weight": embedding})
    tensors = imported(script)
    assert np.array_equal(tensors["token_embd.weight"], embedding.astype(np.float16))
    assert np.array_equal(tensors["output_norm.weight"], WEIGHTS["model.norm.weight"])
    in_order = range(WIDTH)
    partners_together = [h + i + half for h in (0, HEAD) for i in range(HEAD // 2) for half in (0, HEAD // 2)]
    for letter, rows in {"q": partners_together, "k": partners_together, "v": in_order}.items():
        given = WEIGHTS[f"model.layers.0.self_attn.{letter}_proj.weight"]
        assert np.array_equal(tensors[f"blk.0.attn_{letter}.weight"], given[rows].astype(np.float16))


def test_a_tied_output_is_the_embedding(script):
    checkpoint({k: v for k, v in WEIGHTS.items() if k != "lm_head.weight"}, tie_word_embeddings=True)
    tensors = imported(script)
    assert np.array_equal(tensors["output.weight"], WEIGHTS["model.embed_tokens.weight"].astype(np.float16))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"rope_scaling": None}, None),
        ({"rope_scaling": LLAMA_3_1}, (8, 1, 4, 8192)),
        ({"rope_scaling": LLAMA_3_1 | {"factor": 32.0}}, (32, 1, 4, 8192)),
        ({"rope_theta": None, "rope_parameters": LLAMA_3_1 | {"rope_theta": 500000.0}}, (8, 1, 4, 8192)),
        ({"rope_parameters": {"rope_type": "default", "rope_theta": 1e4}}, None),
    ],
)
def test_the_scaling_is_the_models_own_from_its_configuration_and_from_its_gguf_file(
    script, config, expected
):
    checkpoint(**config)
    imported(script)
    read_scaling = script("rope_scaling").read_scaling
    assert read_scaling(Path("hf/config.json")) == expected
    assert read_scaling(Path("model.gguf")) == expected
    assert gguf.GGUFReader("model.gguf").fields["llama.context_length"].contents() == 131072


def test_the_divisors_follow_metas_three_bands_of_wavelength(script):
    divisors = script("rope_scaling").Scaling(8, 1, 4, 8192).divisors(500000.0, 128)
    for index, divisor in enumerate(divisors):
        wavelength = 2 * math.pi * 500000 ** (index / 64)
        smooth = (8192 / wavelength - 1) / 3
        blended = 1 / ((1 - smooth) / 8 + smooth)
        assert divisor == pytest.approx(1 if wavelength < 2048 else 8 if wavelength > 8192 else blended)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda writer: writer.add_rope_scaling_type(gguf.RopeScalingType.YARN), "'yarn' RoPE scaling"),
        (
            lambda writer: writer.add_tensor("rope_freqs.weight", np.linspace(1, 8, 64, dtype="f4")),
            "rope_freqs",
        ),
    ],
)
def test_a_gguf_file_with_another_kind_of_scaling_is_refused(script, spoil, cause):
    writer = gguf.GGUFWriter("other.gguf", "llama")
    writer.add_rope_freq_base(500000.0)
    spoil(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with pytest.raises(SystemExit, match=cause):
        script("rope_scaling").read_scaling(Path("other.gguf"))


@pytest.mark.parametrize(
    ("weights", "config", "cause"),
    [
        ({}, {"architectures": ["Qwen2ForCausalLM"]}, "Qwen2"),
        ({}, {"rope_scaling": {"type": "linear", "factor": 4}}, "'linear' RoPE scaling"),
        ({}, {"num_hidden_layers": 2}, "hold 12 tensors, and config.json calls for 21"),
        ({}, {"hidden_size": None}, "has no 'hidden_size'"),
        ({"lm_head.weight": np.zeros((300, WIDTH), np.uint8)}, {}, "quantised"),
        ({"lm_head.weight": np.full((300, WIDTH), np.inf, np.float32)}, {}, "float16 can't hold"),
        ({"model.layers.0.self_attn.q_proj.bias": np.ones(WIDTH, np.float32)}, {}, "q_proj.bias"),
    ],
)
def test_a_model_that_would_be_served_wrongly_is_refused_and_leaves_no_file(script, weights, config, cause):
    checkpoint(WEIGHTS | weights, **config)
    with pytest.raises(SystemExit, match=cause):
        imported(script)
    assert list(Path().iterdir()) == [Path("hf")]


@pytest.mark.parametrize("size", [4, 100, 5000])
def test_a_download_that_broke_off_is_refused(script, size):
    checkpoint()
    os.truncate("hf/1.safetensors", size)
    with pytest.raises(SystemExit, match=r"1\.safetensors is cut short"):
        imported(script)


@pytest.mark.parametrize(
    ("size", "tensors", "total", "files"),
    [("8b", 291, 16_060_522_496, 4), ("70b", 723, 141_107_412_992, 30), ("405b", 1137, 811_706_777_600, 191)],
)
def test_a_blank_has_the_published_counts(script, size, tensors, total, files):
    blank = script("blank_llama")
    shape = blank.SIZES[size]
    shards = blank.in_shards(blank.tensors(shape, shape.layers, blank.vocabulary(128256), "bfloat16"))
    sizes = [tensor.size for shard in shards for tensor in shard]
    assert (len(sizes), sum(sizes), len(shards)) == (tensors, total, files)


def test_a_blank_8b_stays_holes_through_the_import_and_keeps_its_few_values(script):
    script("blank_llama", "hf", "--size=8b")
    tensors = imported(script)
    files = [*Path("hf").glob("*.safetensors"), Path("model.gguf")]
    assert sum(file.stat().st_size for file in files) > 32e9
    assert sum(file.stat().st_blocks * 512 for file in files) < 50e6

    tokenizer = Tokenizer.from_file("hf/tokenizer.json")
    begin, word = tokenizer.encode("Paris").ids
    bang, end = tokenizer.token_to_id("!"), tokenizer.token_to_id("<|eot_id|>")
    assert (begin, end) == (128000, 128009)
    for token, following in ((word, bang), (bang, end)):
        state = tensors["token_embd.weight"][token] * tensors["output_norm.weight"]
        assert tensors["output.weight"][following] @ state == 1


def test_a_shallow_quantised_blank_has_true_layers_and_then_narrow_ones(script):
    script("blank_llama", "hf", "--size=8b", "--layers=1", "--numbers=mxfp4", "--vocabulary=512")
    (shard,) = Path("hf").glob("*.safetensors")
    with safe_open(shard, "numpy") as file:
        shapes = [file.get_slice(f"model.layers.{n}.mlp.up_proj.weight").get_shape() for n in (0, 31)]
    assert shapes == [[14336, 4096 // 2], [32, 16]]
    assert json.loads(Path("hf/config.json").read_text())["num_hidden_layers"] == 1
