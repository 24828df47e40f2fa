format: 1
title: Serve FLUX.1
text: |
  Get a server that draws images with FLUX.1, like the maker's samples from
  [dev](https://huggingface.co/black-forest-labs/FLUX.1-dev) and
  [schnell](https://huggingface.co/black-forest-labs/FLUX.1-schnell). With no GPU,
  [try it on any CPU](flux.md?model=schnell-miniature).

environment: clean
secrets: [HF_TOKEN]
ports: [PORT]

vars:
  number_format: bfloat16
  variants: ["{{ variant }}"]
  clip_width: 768
  t5_width: 4096
  binaries: [compiled/*.vmfb, "sampler-{{ variant }}.vmfb"]
  # schnell ignores it.
  guidance: 3.5

options:
  release: {shared: releases}

  model:
    title: Model
    values:
      flux.1-dev:
        title: FLUX.1 dev
        tags: full-size
        facts:
          Size: 12B parameters (17B in all)
          Precision: bfloat16
          Licence: FLUX.1 [dev] Non-Commercial
        needs: &full-size-needs
          # The converted weights' disk and the export's memory are asked for here, so no download is in vain.
          download: {download: 34GB, disk: 70GB, memory: 64GB, env: HF_TOKEN}
          run: {gpu_memory: 48GB}
        vars: {variant: dev, revision: 0ef5fff789c832c5c7f4e127f94c8b54bbcced44, steps: 28}
        links:
          Model card and licence: https://huggingface.co/black-forest-labs/FLUX.1-dev

      flux.1-schnell:
        title: FLUX.1 schnell
        tags: full-size
        facts:
          Size: 12B parameters (17B in all)
          Precision: bfloat16
          Licence: Apache 2.0
        needs: *full-size-needs
        vars: {variant: schnell, revision: 741f7c3ce8b383c54771c7003378a50191e9efe9, steps: 4}
        links:
          Model card and licence: https://huggingface.co/black-forest-labs/FLUX.1-schnell

      dev-miniature:
        title: Miniature of dev (test noise)
        text: &noise |
          FLUX.1's architecture with few, narrow layers and random weights. **Its image is test noise**, not a
          picture. It shows that the export, the compiler and the server compute what diffusers does. Both
          miniatures are exported together, since they share three of their four parts.
        tags: miniature
        stands_for: flux.1-dev
        facts: &miniature-facts {Size: 1M parameters, Precision: bfloat16}
        needs: &miniature-needs {export: {memory: 4GB}}
        vars: &miniature-vars
          variant: dev
          variants: [dev, schnell]
          clip_width: 32
          t5_width: 64
          # The fewest steps at which the schedules of dev and schnell differ.
          steps: 2
          # The model multiplies it by 1000. bfloat16 holds 4000 exactly, and 3500 not.
          guidance: 4

      schnell-miniature:
        title: Miniature of schnell (test noise)
        text: *noise
        tags: miniature
        stands_for: flux.1-schnell
        facts: *miniature-facts
        needs: *miniature-needs
        vars: {<<: *miniature-vars, variant: schnell}

  build:
    title: Build
    values:
      source:
        title: Export and compile
      prebuilt:
        title: AMD's prebuilt programs
        text: |
          **This may no longer work: prefer "Export and compile".** The server fetches the programs from an address
          that is fixed in each release, and AMD has moved them since 3.9.0. Nobody has tried here whether the old
          addresses still answer.

  target: {shared: targets}

selections:
  - of: {release: flux, build: source, target: instinct}
    # Upstream's, from shortfin_apps/flux/examples/flux_flags_gfx942.txt, which is not in the wheel.
    vars:
      tuning:
        - --iree-execution-model=async-external
        - --iree-global-opt-propagate-transposes=1
        - --iree-opt-const-eval=0
        - --iree-opt-outer-dim-concat=1
        - --iree-opt-aggressively-propagate-transposes=1
        - --iree-opt-data-tiling=0
        - --iree-codegen-llvmgpu-use-vector-distribution=1
        - --iree-llvmgpu-enable-prefetch=1
        - --iree-vm-target-truncate-unsupported-floats
      clip_tuning:
        - --iree-dispatch-creation-enable-aggressive-fusion
        - >-
          --iree-preprocessing-pass-pipeline='builtin.module(util.func(iree-global-opt-raise-special-ops,
          iree-flow-canonicalize),
          iree-preprocessing-transpose-convolution-pipeline,
          iree-preprocessing-pad-to-intrinsics,
          util.func(iree-preprocessing-generalize-linalg-matmul-experimental))'
      t5_tuning:
        - >-
          --iree-preprocessing-pass-pipeline='builtin.module(util.func(iree-global-opt-raise-special-ops,
          iree-flow-canonicalize),
          iree-preprocessing-transpose-convolution-pipeline,
          util.func(iree-preprocessing-generalize-linalg-matmul-experimental))'
      vae_tuning:
        - --iree-dispatch-creation-enable-aggressive-fusion
        - >-
          --iree-preprocessing-pass-pipeline='builtin.module(util.func(iree-global-opt-raise-special-ops,
          iree-flow-canonicalize),
          iree-preprocessing-pad-to-intrinsics,
          util.func(iree-preprocessing-generalize-linalg-matmul-experimental))'
      sampler_tuning:
        - --iree-dispatch-creation-enable-aggressive-fusion
        - --iree-hal-memoization=1
        - --iree-codegen-llvmgpu-use-tile-and-fuse-matmul=1
        - >-
          --iree-preprocessing-pass-pipeline='builtin.module(util.func(iree-global-opt-raise-special-ops,
          iree-flow-canonicalize),
          iree-preprocessing-transpose-convolution-pipeline,
          iree-preprocessing-pad-to-intrinsics,
          util.func(iree-dispatch-creation-bubble-up-expand-shapes, canonicalize, cse, canonicalize),
          util.func(iree-preprocessing-generalize-linalg-matmul-experimental))'
  - of: {release: flux, model: full-size, build: prebuilt, target: instinct}
  - of: {release: flux, model: miniature, build: source, target: cpu}
    vars: {tuning: [], clip_tuning: [], t5_tuning: [], vae_tuning: [], sampler_tuning: []}

steps:
  - use: install

  - &download
    id: download
    stage: download
    when: {build: prebuilt}
    title: Download the model
    text: The repository holds the transformer twice. sharktank reads the single file, so the other is left out.
    run: |
      hf download black-forest-labs/FLUX.1-{{ variant }} --local-dir models/{{ variant }} \
        --revision {{ revision }} --include \
        flux1-{{ variant }}.safetensors transformer/config.json 'text_encoder*/*' 'tokenizer*/*' 'vae/*'
    outputs: [models]
    timeout: 12h

  # AMD's programs ask for the weights of every block, so only a build from source can do with fewer.
  - <<: *download
    when: {model: full-size, build: source}
    rehearse:
      files:
        - make_blank_flux.py
        - make_flux_miniatures.py
        - ../shared/diffusion/blank_parts.py
        - ../shared/diffusion/miniature_parts.py
      run: python make_blank_flux.py models/{{ variant }} {{ variant }} --double-blocks=1 --single-blocks=1 --t5-layers=2
      needs: {disk: 4GB, memory: 8GB}
      # A double block has 340M parameters, a single one 142M, and a layer of T5 193M.
      gpu_memory_left_out: 31.2GB
      note: >-
        Blank weights of the true widths, with 1 of the transformer's 19 double blocks, 1 of its 38 single blocks
        and 2 of T5's 24 layers; CLIP and the VAE are whole, and the tokenizers are stand-ins.

  - id: miniature
    stage: export
    when: {model: miniature}
    title: Write the miniatures
    text: The weights come from a fixed seed, and nothing is downloaded.
    files: [make_flux_miniatures.py, ../shared/diffusion/miniature_parts.py]
    run: python make_flux_miniatures.py models
    outputs: [models]

  - id: weights
    stage: export
    title: Convert the weights
    text: |
      FLUX.1 is served as four programs: two text encoders (`clip` and `t5xxl`), the transformer (`sampler`)
      and the `vae`. This writes a file of weights for each.
    run: |
      {% for name in variants -%}
      python -m {{ sharktank }}.pipelines.flux.export_parameters \
        --model=flux_{{ name }} --dtype=bf16 --input-path=models/{{ name }} --output-path=weights
      {% endfor %}
    outputs: [weights]
    timeout: 2h

  - id: export
    stage: export
    when: {build: source}
    title: Export the four parts
    text: |
      The script calls sharktank's exporter. With torch 2.6 or later, that alone writes programs which crash
      the compiler, or compile and give wrong images. `torch_rewrites.py` replaces the operations at fault.
    files: [export_flux.py, ../shared/diffusion/torch_rewrites.py]
    run: python export_flux.py weights exported {{ variants }} --package={{ sharktank }}
    outputs: [exported]
    timeout: 2h

  - id: compile
    stage: compile
    when: {build: source}
    title: Compile the text encoders and the VAE
    text: The compiler needs no GPU. These three parts are the same for dev and schnell.
    run: |
      mkdir compiled
      iree-compile exported/clip.mlir -o compiled/clip.vmfb \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + tuning + clip_tuning) | lines }}
      iree-compile exported/t5xxl.mlir -o compiled/t5xxl.vmfb \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + tuning + t5_tuning) | lines }}
      iree-compile exported/vae.mlir -o compiled/vae.vmfb \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + tuning + vae_tuning) | lines }}
    outputs: [compiled]
    timeout: 2h

  - id: compile-sampler
    stage: compile
    when: {build: source}
    title: Compile the transformer
    run: |
      iree-compile exported/sampler-{{ variant }}.mlir -o sampler-{{ variant }}.vmfb \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + tuning + sampler_tuning) | lines }}
    outputs: ["sampler-{{ variant }}.vmfb"]
    timeout: 2h

  - use: load
    when: {build: source}

  - id: configure
    stage: compile
    title: Describe the model to the server
    text: The server needs this file, and upstream's examples of it are not in the wheel.
    run: |
      cat > flux.json <<'JSON'
      {
        "base_model_name": "flux_{{ variant }}",
        "is_schnell": {{ "true" if variant == "schnell" else "false" }},
        "dims": [[1024, 1024]],
        "clip_batch_sizes": [1], "clip_dtype": "bfloat16", "clip_out_dim": {{ clip_width }},
        "t5xxl_batch_sizes": [1], "t5xxl_dtype": "bfloat16", "t5xxl_out_dim": {{ t5_width }},
        "sampler_batch_sizes": [1], "sampler_dtype": "bfloat16",
        "vae_batch_sizes": [1], "vae_dtype": "bfloat16",
        "t5xxl_module_name": "compiled_flux_text_encoder2",
        "vae_module_name": "compiled_flux_auto_encoder"
      }
      JSON

  - id: arrange
    stage: compile
    when: {build: source}
    title: Put the files where the server looks
    text: |
      The server takes no paths of programs. It looks in a cache for files with certain names, and downloads
      those that it misses; after this step it misses none. It knows GPU names only, so a program for the CPU
      is named for gfx942 too.
    files: &arrange [arrange_flux.py, ../shared/diffusion/server_cache.py]
    run: python arrange_flux.py flux.json weights cache --programs exported compiled sampler-{{ variant }}.vmfb

  - id: arrange
    stage: compile
    when: {build: prebuilt}
    title: Put the weights where the server looks
    text: On its first start, the server downloads the compiled programs from AMD's storage into the same cache.
    files: *arrange
    run: python arrange_flux.py flux.json weights cache

  - use: see-gpu

  - id: server
    stage: run
    title: Start the server
    text: |
      Without `--tokenizer_source`, the server asks Hugging Face for dev's gated tokenizers, even to serve
      schnell. It has no authentication, so it listens on 127.0.0.1 alone. Set `PORT` if 8000 is taken.
      `--device_ids` says which GPU to use; on the CPU it is ignored. It ignores a request's `neg_prompt`,
      but fails without one.
    serve: |
      python -m shortfin_apps.flux.server \
        --host=127.0.0.1 --port="${PORT:-8000}" \
        --device={{ serve_device }} --device_ids=0 --isolation=per_fiber \
        --build_preference=precompiled --artifacts_dir=cache \
        --model_config=flux.json \
        --tokenizer_source=models/{{ variant }}
    ready: {http: "http://127.0.0.1:${PORT:-8000}/health", give_up: Application startup failed}
    timeout: 1h

  - use: diffusion-ask

  - id: reference
    stage: run
    when: {model: miniature}
    optional: true
    title: Draw the same image with diffusers
    text: |
      The reference is diffusers' stock pipeline in float32. It is handed the noise of shortfin's random
      generator, since torch's gives other numbers for the same seed.
    files: [draw_flux_references.py, ../shared/diffusion/references.py]
    run: python draw_flux_references.py models/{{ variant }} request.json references
    on_mock: {skip: true}

  - use: diffusion-compare
