# From `weights` to model.vmfb and config.json, for one device. Takes its variables from llama-models.yaml.
format: 1
steps:
  - id: export
    stage: export
    unless: [{release: llama-early}, {model: toy}]
    title: Export to MLIR
    text: |
      sharktank traces two programs, one that reads a prompt and one that adds a token, and writes the
      server's settings to `config.json`. The batch sizes and the size of the cache are fixed here. Nothing in
      the result depends on the hardware, and the weights stay in their own file.

      Run by itself, sharktank's export leaves out Llama 3.1's RoPE scaling without a word, which gives another
      model, even for prompts of a few hundred tokens. The script takes the scaling from the model, if it has
      any, and switches it on.
    files: [../llama/export_llama.py, ../llama/rope_scaling.py]
    run: |
      python export_llama.py --package={{ sharktank }} \
        --scaling-from={{ scaling_from }} \
        {{ weights_flag }}={{ weights }} \
        {{ export_flags | lines }} \
        --output-mlir=model.mlir \
        --output-config=config.json
    expect: {contains: "RoPE scaling: {{ scaling }}"}
    outputs: [model.mlir, config.json]
    timeout: 2h

  - id: export
    stage: export
    when: {model: toy}
    title: Export to MLIR
    text: |
      sharktank traces two programs, one that reads a prompt and one that adds a token, and writes the
      server's settings to `config.json`.
    run: |
      python -m {{ sharktank }}.examples.export_paged_llm_v1 \
        --irpa-file={{ weights }} \
        {{ export_flags | lines }} \
        --output-mlir=model.mlir \
        --output-config=config.json
    outputs: [model.mlir, config.json]
    timeout: 2h

  - id: export
    stage: export
    when: {release: llama-early}
    title: Export to MLIR
    text: |
      sharktank traces two programs, one that reads a prompt and one that adds a token, and writes the server's
      settings to `config.json`. Keep the batch at 1: past 2,048 tokens, this release's program for a batch of 4
      launches more blocks than HIP allows, and the requests hang.

      This release has no code for Llama 3.1's RoPE scaling, so what it serves is not quite Llama 3.1. The
      answers drift apart as the prompt grows, from a few hundred tokens on. Use a later release if you can.
      The script limits the context to the 8,192 tokens that the model had before scaling: this release builds a
      mask of the context squared, which would otherwise take 17 GB.
    files: ../llama/export_early.py
    run: |
      python export_early.py \
        --gguf-file={{ weights }} \
        --bs=1 \
        --output-mlir=model.mlir \
        --output-config=config.json
    outputs: [model.mlir, config.json]
    timeout: 2h

  - id: compile
    stage: compile
    unless: {release: llama-early}
    title: Compile
    text: |
      IREE compiles for a GPU without having one, so this can be done on any machine. Code for the CPU is
      tuned to the processor that compiles it.
    run: |
      iree-compile model.mlir \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + llm_flags + compile_flags) | lines }} \
        -o model.vmfb
    outputs: [model.vmfb]
    timeout: 2h

  - id: compile
    stage: compile
    when: {release: llama-early}
    title: Compile
    text: |
      IREE compiles for a GPU without having one. If this prints pages of MLIR and `bytes of shared memory;
      exceeded the limit`, the compiler is older than sharktank: install again, into a new environment.
    run: |
      iree-compile model.mlir \
        --iree-hal-target-backends=rocm \
        {{ target_flags | lines }} \
        -o model.vmfb
    outputs: [model.vmfb]
    timeout: 2h

  - use: load
