"""Run sharktank 3.1.0's export of a Llama for a context of at most 8,192 tokens. Takes the export's flags.

That release builds a mask of the whole context squared, which for Llama 3.1's 131,072 tokens takes 17 GB.
It has no RoPE scaling either, and without that the model was trained for 8,192.
For a batch of 1 it would also choose a cache without pages, which shortfin can't serve.
"""

import dataclasses
import runpy
from typing import Any

from sharktank.layers.configs import LlamaHParams, LlamaModelConfig

CONTEXT = 8192
whole = LlamaHParams.from_gguf_props
configure = LlamaModelConfig.__init__


def shortened(properties: dict[str, Any]) -> Any:
    shape = whole(properties)
    return dataclasses.replace(shape, context_length=min(shape.context_length, CONTEXT))


def paged(config: Any, *shape: Any, **settings: Any) -> None:
    configure(config, *shape, **settings | {"kv_cache_type": "paged"})


if __name__ == "__main__":
    LlamaHParams.from_gguf_props = staticmethod(shortened)
    LlamaModelConfig.__init__ = paged
    runpy.run_module("sharktank.examples.export_paged_llm_v1", run_name="__main__", alter_sys=True)
