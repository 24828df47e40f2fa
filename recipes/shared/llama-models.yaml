# The Llama models. A recipe lists those that it offers, and their tags choose among its steps:
#
#   hub           downloaded from `repository` into hf/; rehearsed on a blank of `size`, with `layers` of its `depth`
#   small-hub     the same, and small enough to be run for real
#   safetensors   imported from hf/ into model.gguf
#   quantised     imported from hf/ into model.irpa, by sharktank's importer for Quark
#   copy          Llama 3.1 from another publisher than Meta
#   compared      small enough to be compared with transformers
#
# `scaling` is what the export must say of the model's RoPE scaling. `left_out` is the GPU memory of the layers
# that a rehearsal leaves out: their weights, and their share of the cache. Each `disk` is what that stage leaves,
# and `gpu_memory` has 2 GB to spare, for ROCm and a desktop. The needs of full-size models are estimates, from
# their sizes and their rehearsals.
format: 1
title: Model
values:
  llama-3.1-8b:
    title: Llama 3.1 8B Instruct
    tags: [hub, safetensors, 8b]
    vars:
      <<: &instruct
        weights: model.gguf
        weights_flag: --gguf-file
        scaling_from: hf/config.json
        scaling: factor 8, from a context of 8192 tokens
        # Reading four prompts at once would take four times the memory for their logits: 17 GB at the most.
        export_flags: [--bs-prefill=1, --bs-decode=4]
        # sharktank's default for --device-block-count.
        pages: 512
        compile_flags: []
        size: 8b
        depth: 32
        layers: 2
        left_out: 15.1GB
        numbers: bfloat16
        vocabulary: 128256
        blank_remark: ""
        # The tokenizer puts <|begin_of_text|> in front.
        prompt: >-
          <|start_header_id|>user<|end_header_id|>\n\nName the capital of the United
          States.<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n
        answer: Washington
      repository: meta-llama/Llama-3.1-8B-Instruct
    needs: &needs-8b
      download: {download: 16GB, disk: 17GB, env: HF_TOKEN}
      export: {memory: 8GB, disk: 17GB}
    facts: &facts-8b {Size: 8B, Precision: float16, Licence: Llama 3.1 Community}

  llama-3.1-8b-base:
    title: Llama 3.1 8B
    tags: [hub, safetensors, 8b]
    vars:
      <<: &base
        <<: *instruct
        # A base model continues text, so it is shown a pattern to follow.
        prompt: 'Q: What is the capital of Italy?\nA: Rome\nQ: What is the capital of France?\nA:'
        answer: Paris
      repository: meta-llama/Llama-3.1-8B
    needs: *needs-8b
    facts: *facts-8b

  llama-3.1-8b-gguf:
    title: Llama 3.1 8B Instruct, GGUF
    text: The third-party copy that upstream's guide downloads. It takes no token; Meta's licence still applies.
    tags: [8b, copy]
    vars:
      <<: *instruct
      weights: hf/meta-llama-3.1-8b-instruct.f16.gguf
    needs:
      download: {download: 16GB, disk: 17GB}
      export: {memory: 8GB}
    facts: *facts-8b

  llama-3.1-8b-fp8:
    title: Llama 3.1 8B Instruct, FP8
    text: >-
      AMD's 8-bit quantisation of the weights and the cache, for a GPU that has FP8 instructions. Meta's licence
      still applies. Upstream tests these flags on FP8 weights of its own, which are not public.
    tags: [hub, quantised, copy]
    vars:
      <<: *instruct
      repository: amd/Llama-3.1-8B-Instruct-FP8-KV
      numbers: fp8
      left_out: 7.6GB
      blank_remark: &quark-layout >-
        The other layers are there for the importer, 32 wide. The layout is the one that the importer reads: AMD's
        own files were not seen.
      weights: model.irpa
      weights_flag: --irpa-file
      # The importer's name for any model of 32 layers.
      model_base: 7b
      fp8: float8_e4m3fnuz
      export_flags:
        - --bs-prefill=1
        - --bs-decode=4
        - --device-block-count={{ pages }}
        - --activation-dtype=float16
        - --attention-dtype=float16
        - --attention-kernel=torch
        - --kv-cache-dtype={{ fp8 }}
        - --use-hf
    overrides:
      # This card has the other kind of FP8. Half the cache halves the longest prompt, whose logits then fit.
      - {when: {target: gfx1201}, vars: {fp8: float8_e4m3fn, pages: 256, left_out: 7.1GB}}
    needs:
      download: {download: 9GB, disk: 10GB}
      export: {memory: 16GB, disk: 10GB}
    facts: {<<: *facts-8b, Precision: FP8}

  llama-3.1-70b:
    title: Llama 3.1 70B Instruct
    tags: [hub, safetensors, 70b]
    vars:
      <<: *instruct
      repository: meta-llama/Llama-3.1-70B-Instruct
      size: 70b
      depth: 80
      left_out: 138.8GB
    needs: &needs-70b
      download: {download: 141GB, disk: 142GB, env: HF_TOKEN}
      export: {memory: 16GB, disk: 142GB}
      run: {gpu_memory: 160GB}
    facts: &facts-70b {<<: *facts-8b, Size: 70B}

  llama-3.1-70b-base:
    title: Llama 3.1 70B
    tags: [hub, safetensors, 70b]
    vars:
      <<: *base
      repository: meta-llama/Llama-3.1-70B
      size: 70b
      depth: 80
      left_out: 138.8GB
    needs: *needs-70b
    facts: *facts-70b

  llama-3.1-405b-mxfp4:
    title: Llama 3.1 405B Instruct, MXFP4
    text: AMD's 4-bit quantisation, which fits on one GPU that has MXFP4 instructions.
    tags: [hub, quantised, copy]
    vars:
      <<: *instruct
      repository: amd/Llama-3.1-405B-Instruct-MXFP4-Preview
      size: 405b
      depth: 126
      numbers: mxfp4
      # With 512 pages the longest prompt takes up to 324 GB, which no card has.
      pages: 256
      left_out: 212.1GB
      blank_remark: *quark-layout
      weights: model.irpa
      weights_flag: --irpa-file
      model_base: 405b
      fp8: float8_e4m3fn
      export_flags:
        - --bs-prefill=4
        - --bs-decode=4
        - --activation-dtype=float16
        - --attention-dtype=float16
        - --attention-kernel=torch
        - --kv-cache-dtype={{ fp8 }}
        - --use-hf
        - --top-k=1
        - --device-block-count={{ pages }}
      compile_flags:
        - --iree-opt-level=O3
        - --iree-dispatch-creation-propagate-collapse-across-expands=true
        - --iree-hip-specialize-dispatches
        - --iree-stream-affinity-solver-max-iterations=1024
    needs:
      download: {download: 222GB, disk: 223GB}
      export: {memory: 32GB, disk: 223GB}
      run: {gpu_memory: 280GB}
    facts: {<<: *facts-8b, Size: 405B, Precision: MXFP4}

  own-safetensors:
    title: Your own safetensors
    text: >-
      Set `MODEL_DIR` to a Llama checkpoint as Hugging Face lays it out: `config.json`, one or more
      `.safetensors` files, `tokenizer.json` and `tokenizer_config.json`.
    tags: [own, safetensors]
    vars: {<<: *base, scaling: ""}
    facts: &facts-own {Size: any, Precision: float16, Licence: yours}

  own-gguf:
    title: Your own GGUF
    text: >-
      Set `GGUF_FILE` to a Llama in one GGUF file, and `TOKENIZER_DIR` to a folder with its `tokenizer.json`
      and `tokenizer_config.json`: the server does not use the tokenizer inside the file. llama.cpp's
      `convert_hf_to_gguf.py --outtype f16` writes such a file.
    tags: [own]
    vars:
      <<: *base
      scaling: ""
      scaling_from: model.gguf
    facts: {<<: *facts-own, Precision: as in the file}

  smollm2-135m:
    title: SmolLM2 135M Instruct
    text: A small model with Llama's architecture and real weights. It needs no token, and runs on a laptop.
    tags: [small-hub, safetensors, compared]
    stands_for: &stands-for-all
      - llama-3.1-8b
      - llama-3.1-8b-base
      - llama-3.1-70b
      - llama-3.1-70b-base
      - own-safetensors
    vars: &smollm2
      <<: *instruct
      repository: HuggingFaceTB/SmolLM2-135M-Instruct
      scaling: none
      pages: 64
      export_flags: [--bs-prefill=1, --bs-decode=1, "--device-block-count={{ pages }}"]
      prompt: <|im_start|>user\nName the capital of the United States.<|im_end|>\n<|im_start|>assistant\n
    needs:
      download: {download: 272MB, disk: 300MB}
      export: {memory: 3GB, disk: 400MB}
    facts: {Size: 135M, Precision: float16, Licence: Apache 2.0}

  smollm2-1.7b:
    title: SmolLM2 1.7B Instruct
    text: The largest model of Llama's architecture that is verified with its real weights. It needs no token.
    tags: [small-hub, safetensors, compared]
    stands_for: *stands-for-all
    vars:
      <<: *smollm2
      repository: HuggingFaceTB/SmolLM2-1.7B-Instruct
      # With 32 key heads, IREE 3.9.0's tiles of the cache take 512 KB of a stack of 64.
      compile_flags: [--iree-llvmcpu-distribution-size=8]
    needs:
      download: {download: 3430MB, disk: 3500MB}
      export: {memory: 4GB, disk: 3700MB}
      run: {memory: 12GB}
    facts: {Size: 1.7B, Precision: float16, Licence: Apache 2.0}

  miniature:
    title: Seeded miniature
    text: >-
      Two layers with Llama 3.1's head size, grouped-query attention and RoPE scaling, which SmolLM2 lacks. It is
      compared with transformers on a prompt long enough to tell whether the scaling was applied.
    tags: [safetensors, compared]
    stands_for: *stands-for-all
    vars: {<<: *instruct, prompt: 150 151 152 153, answer: 7 61 238 252}
    facts: {Size: 3.4M, Precision: float16}

  toy:
    title: sharktank's toy Llama
    text: >-
      Three layers of random weights, whose words are numbers. It is the quickest way through export, compile
      and serve, and downloads no model.
    stands_for: llama-3.1-8b
    vars:
      <<: *instruct
      weights: model.irpa
      export_flags: [--bs-prefill=1, --bs-decode=1, --block-seq-stride=32]
      prompt: 0 208 214 29 19 86 176 120
      answer: 120 80 120 208 37
