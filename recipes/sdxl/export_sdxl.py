"""Exports the four parts of an SDXL model in float16: PART.mlir, and its weights in PART.irpa."""

import argparse
import importlib
import shutil
import tempfile
from functools import partial
from pathlib import Path

import torch
from iree.turbine import aot
from safetensors.torch import load_file, save_file
from shortfin_apps.sd.components.exports import export_sdxl_model
from torch_rewrites import rewriting

SIZE = 1024


def save_unquantised(unet: Path, folder: Path) -> None:
    """sharktank reads a UNet in the layout of a quantised one. With an empty table, it stays float16."""
    weights = load_file(unet / "diffusion_pytorch_model.safetensors")
    save_file({name: tensor.half() for name, tensor in weights.items()}, folder / "params.safetensors")
    shutil.copy(unet / "config.json", folder)
    (folder / "quant_params.json").write_text("{}")


def export_vae(package: str, model: Path, weights: Path) -> aot.ExportOutput:
    """In float16, shortfin's exporter ignores the model's own VAE and downloads another."""
    vae = importlib.import_module(f"{package}.torch_exports.sdxl.vae").VaeModel(str(model)).half()
    latents = torch.zeros(1, 4, SIZE // 8, SIZE // 8, dtype=torch.float16)
    programs = aot.FxProgramsBuilder(vae)
    # As shortfin's exporter does, spell out the VAE's attention, whose one head is 512 wide.
    with aot.decompositions.extend_aot_decompositions(add_ops=[torch.ops.aten.scaled_dot_product_attention]):
        programs.export_program(type(vae).decode, args=(latents,), name="decode")
    aot.externalize_module_parameters(vae)
    aot.save_module_parameters(weights, vae)
    return aot.export(programs, module_name="compiled_vae")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder laid out as on Hugging Face")
    parser.add_argument("output", type=Path)
    parser.add_argument("--package", required=True, choices=["amdsharktank", "sharktank"])
    args = parser.parse_args()
    model, output = args.model.resolve(), args.output.resolve()
    output.mkdir(exist_ok=True)

    export = partial(export_sdxl_model, str(model), batch_size=1, height=SIZE, width=SIZE, precision="fp16")
    with_weights = partial(export, external_weights="irpa")
    with rewriting(), tempfile.TemporaryDirectory(dir=output) as unquantised:
        export("scheduler").save_mlir(output / "scheduler.mlir")
        clip = with_weights("clip", external_weights_file=output / "clip.irpa", decomp_attn=True)
        clip.save_mlir(output / "clip.mlir")
        save_unquantised(model / "unet", Path(unquantised))
        unet = with_weights("unet", external_weights_file=output / "unet.irpa", quant_path=unquantised)
        unet.save_mlir(output / "unet.mlir")
        export_vae(args.package, model, output / "vae.irpa").save_mlir(output / "vae.mlir")


if __name__ == "__main__":
    main()
