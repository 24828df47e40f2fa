"""Run sharktank's export of a Llama with the model's own RoPE scaling. Other flags go to the export.

sharktank has the code for Llama 3.1's scaling, but no flag and no property of a Llama's file switches it on.
So this adds the four numbers to what `get_custom_configs` returns.
"""

import argparse
import gc
import importlib
import runpy
import sys
from pathlib import Path
from typing import Any

from rope_scaling import Scaling, read_scaling


def switch_on(package: str, scaling: Scaling) -> None:
    configs: Any = importlib.import_module(f"{package}.layers.configs.llm_configs")
    plain = configs.get_custom_configs

    def scaled(*arguments: Any) -> Any:
        settings = plain(*arguments)
        settings.update(
            yarn_factor=scaling.factor,
            yarn_beta_slow=scaling.low,
            yarn_beta_fast=scaling.high,
            yarn_original_context_len=scaling.context,
        )
        # Said here, so that it goes unsaid if a release no longer asks.
        print(f"RoPE scaling: factor {scaling.factor:g}, from a context of {scaling.context:g} tokens")
        return settings

    configs.get_custom_configs = scaled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--package", required=True, help="sharktank, or amdsharktank from 3.9.0 on")
    parser.add_argument("--scaling-from", type=Path, help="the model's config.json, or its .gguf file")
    args, sys.argv[1:] = parser.parse_known_args()

    gc.set_threshold(50_000)  # Most of what tracing makes lives to the end, so look for garbage less often.
    if scaling := args.scaling_from and read_scaling(args.scaling_from):
        switch_on(args.package, scaling)
    else:
        print("RoPE scaling: none")
    runpy.run_module(f"{args.package}.examples.export_paged_llm_v1", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
