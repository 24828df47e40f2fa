"""Run sharktank's importer for models quantised with Quark on a checkpoint of several files.

That importer opens one file. This shows it all the shards as one, which saves merging them into a second copy
on disk. Other flags go to the importer.
"""

import argparse
import importlib
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from safetensors import safe_open


class Shards:
    def __init__(self, paths: list[Path]) -> None:
        files = [safe_open(path, framework="pt") for path in paths]
        # Older checkpoints have one `kv_scale` for the cache, which the importer would drop without a word.
        self.places = {
            key.replace(".self_attn.kv_scale", ".self_attn.k_proj.output_scale"): (file, key)
            for file in files
            for key in file.offset_keys()
        }

    def keys(self) -> list[str]:
        return sorted(self.places)

    def get_tensor(self, name: str) -> Any:
        file, key = self.places[name]
        return file.get_tensor(key)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path, help="holds config.json and the .safetensors files")
    parser.add_argument("output", help="the .irpa file to write")
    parser.add_argument("--package", required=True, help="sharktank, or amdsharktank from 3.9.0 on")
    args, flags = parser.parse_known_args()
    if not (paths := sorted(args.folder.glob("*.safetensors"))):
        raise SystemExit(f"error: {args.folder} holds no .safetensors file")

    importer: Any = importlib.import_module(f"{args.package}.models.llama.tools.import_quark_dataset")
    importer.safetensors = SimpleNamespace(safe_open=lambda *_, **__: nullcontext(Shards(paths)))
    importer.main([f"--config-json={args.folder}/config.json", f"--output-irpa-file={args.output}", *flags])


if __name__ == "__main__":
    main()
