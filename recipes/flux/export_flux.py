"""Exports the parts of FLUX.1 in bfloat16: clip.mlir, t5xxl.mlir, vae.mlir and sampler-VARIANT.mlir."""

import argparse
import gc
import importlib
from pathlib import Path
from typing import Any

from torch_rewrites import rewriting


def ignore_version_stamp(config: Any) -> None:
    """3.9.0 stamps its weight files with one name, and its text encoders look for another and then fail."""
    read = config.from_properties
    config.from_properties = lambda properties: read(
        {name: value for name, value in properties.items() if not name.endswith("_DATASET_VERSION")}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="the folder that export_parameters wrote")
    parser.add_argument("output", type=Path)
    parser.add_argument("variants", nargs="+", choices=["dev", "schnell"])
    parser.add_argument("--package", required=True, choices=["amdsharktank", "sharktank"])
    args = parser.parse_args()
    exporter = importlib.import_module(f"{args.package}.pipelines.flux.export_components")
    ignore_version_stamp(exporter.ClipTextConfig)
    ignore_version_stamp(exporter.T5Config)
    args.output.mkdir(exist_ok=True)

    # The variants differ in the sampler alone, which sharktank's exporter calls mmdit.
    parts = [(part, part, args.variants[0]) for part in ("clip", "t5xxl", "vae")]
    parts += [(f"sampler-{variant}", "mmdit", variant) for variant in args.variants]
    for name, component, variant in parts:
        with rewriting():
            mlir = exporter.export_flux_model(
                f"flux_{variant}",
                component,
                batch_size=1,
                height=1024,
                width=1024,
                precision="bf16",
                weights_directory=args.weights,
                external_weights="irpa",
            )
        (args.output / f"{name}.mlir").write_text(mlir)
        # Frees the part's weights. sharktank's own command also needs this, or it hangs on exit.
        gc.collect()


if __name__ == "__main__":
    main()
