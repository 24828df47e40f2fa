format: 1
title: Serve SDXL
text: |
  Get a server that draws images with Stable Diffusion XL, like
  [the maker's samples](https://huggingface.co/stabilityai/stable-diffusion-xl-base-1.0). With no GPU,
  [try it on any CPU](sdxl.md?model=sdxl-miniature).

environment: clean
ports: [PORT]

vars:
  number_format: float16
  steps: 20
  guidance: 7.5
  binaries: compiled/*.vmfb

options:
  release: {shared: releases}

  model:
    title: Model
    values:
      sdxl-base-1.0:
        title: SDXL base 1.0
        tags: full-size
        facts:
          Size: 3.5B parameters
          Precision: float16; the prebuilt UNet is int8
          Licence: CreativeML Open RAIL++-M
        needs: {run: {gpu_memory: 16GB}}
        links:
          Model card and licence: https://huggingface.co/stabilityai/stable-diffusion-xl-base-1.0

      sdxl-miniature:
        title: Miniature (test noise)
        text: |
          SDXL's architecture with few, narrow layers and random weights. **Its image is test noise**, not a
          picture. It shows that the export, the compiler and the server compute what diffusers does.
        tags: miniature
        stands_for: sdxl-base-1.0
        facts: {Size: 22M parameters, Precision: float16}
        needs: {export: {memory: 4GB}}
        vars: {steps: 2}

  build:
    title: Build
    values:
      source:
        title: Export and compile
      prebuilt:
        title: AMD's prebuilt files
        text: |
          **This may no longer work: prefer "Export and compile".** The server fetches the files from an address
          that is fixed in each release, and AMD has moved them since 3.9.0. Nobody has tried here whether the old
          addresses still answer.

  target: {shared: targets}

selections:
  - of: {release: sdxl-export, model: sdxl-base-1.0, build: source, target: instinct}
    # 7 GB stay, and a copy of the UNet takes 5 GB during the export.
    needs: &export-needs {export: {memory: 20GB, disk: 12GB}}
    # Upstream's, from shortfin_apps/sd/examples/sdxl_flags_gfx942.txt, which is not in the wheel.
    vars: &instinct-tuning
      tuning:
        - --iree-execution-model=async-external
        - --iree-global-opt-propagate-transposes=1
        - --iree-opt-const-eval=0
        - --iree-opt-outer-dim-concat=1
        - --iree-opt-aggressively-propagate-transposes=1
        - --iree-opt-data-tiling=0
        - --iree-dispatch-creation-enable-aggressive-fusion
        - --iree-hal-force-indirect-command-buffers
        - --iree-codegen-llvmgpu-use-vector-distribution=1
        - --iree-llvmgpu-enable-prefetch=1
        - --iree-vm-target-truncate-unsupported-floats
        - >-
          --iree-preprocessing-pass-pipeline='builtin.module(util.func(iree-global-opt-raise-special-ops,
          iree-flow-canonicalize), iree-preprocessing-transpose-convolution-pipeline,
          iree-preprocessing-pad-to-intrinsics,
          util.func(iree-preprocessing-generalize-linalg-matmul-experimental))'
      image_tuning: [--iree-dispatch-creation-enable-fuse-horizontal-contractions=1]
  - of: {release: newest, model: sdxl-base-1.0, build: source, target: gfx1201}
    needs: *export-needs
    # Upstream's sdxl_flagfile_gfx1201.txt has the same flags.
    vars: *instinct-tuning
  - of: {release: newest, model: sdxl-base-1.0, build: source, target: gfx1100}
    needs: *export-needs
    # Upstream's, from sdxl_flagfile_gfx1100.txt.
    vars:
      <<: *instinct-tuning
      tuning:
        - --iree-execution-model=async-external
        - --iree-global-opt-propagate-transposes=1
        - --iree-opt-const-eval=0
        - --iree-opt-outer-dim-concat=1
        - --iree-opt-aggressively-propagate-transposes=1
        - --iree-opt-data-tiling=0
        - --iree-hal-force-indirect-command-buffers
        - --iree-codegen-llvmgpu-use-vector-distribution=1
        - --iree-llvmgpu-enable-prefetch=1
        - --iree-vm-target-truncate-unsupported-floats
  - of: {release: sdxl-prebuilt, model: sdxl-base-1.0, build: prebuilt, target: instinct}
  - of: {release: sdxl-export, model: miniature, build: source, target: cpu}
    vars: {tuning: [], image_tuning: []}
  - of: {release: sdxl-export, model: miniature, build: source, target: instinct}
    vars: *instinct-tuning

steps:
  - use: install

  - id: download
    stage: download
    when: {build: source}
    unless: {model: miniature}
    title: Download the model
    text: |
      No token is needed. SDXL's own VAE overflows in float16 and gives black images, so the weights of
      AMD's corrected one take its place, as they do in shortfin's exporter.

      For a fine-tuned SDXL, download its repository instead. The UNet stays in float16, which needs no
      calibration. Upstream itself supports only its quantised UNets, as in the prebuilt files.
    needs: {download: 14GB, disk: 14GB}
    run: |
      hf download stabilityai/stable-diffusion-xl-base-1.0 --local-dir model --include \
        '*/config.json' 'scheduler/*' 'tokenizer*/*' \
        'text_encoder*/model.safetensors' unet/diffusion_pytorch_model.safetensors
      hf download amd-shark/sdxl-quant-models vae/vae.safetensors --local-dir model
      mv model/vae/vae.safetensors model/vae/diffusion_pytorch_model.safetensors
    outputs: [model]
    timeout: 12h
    rehearse:
      files:
        - make_blank_sdxl.py
        - make_sdxl_miniature.py
        - ../shared/diffusion/blank_parts.py
        - ../shared/diffusion/miniature_parts.py
      run: python make_blank_sdxl.py model
      note: Blank weights at full depth, with all 70 transformer blocks of the UNet; the tokenizers are stand-ins.

  - id: miniature
    stage: export
    when: {model: miniature}
    title: Write the miniature
    text: The weights come from a fixed seed, and nothing is downloaded.
    files: [make_sdxl_miniature.py, ../shared/diffusion/miniature_parts.py]
    run: python make_sdxl_miniature.py model
    outputs: [model]

  - id: export
    stage: export
    when: {build: source}
    title: Export the four parts
    text: |
      SDXL is served as four programs: the text encoders (`clip`), the `scheduler`, the `unet` and the `vae`.
      The script calls shortfin's exporter. Don't leave it to the server's `--build_preference=export`: with
      torch 2.6 or later, that writes programs which crash the compiler, or compile and give wrong images.
      `torch_rewrites.py` replaces the operations at fault.
    files: [export_sdxl.py, ../shared/diffusion/torch_rewrites.py]
    run: python export_sdxl.py model exported --package={{ sharktank }}
    outputs: [exported]
    timeout: 2h

  - id: compile
    stage: compile
    when: {build: source}
    title: Compile them
    text: The compiler needs no GPU. The weights stay in their own files.
    run: |
      mkdir compiled
      iree-compile exported/clip.mlir -o compiled/clip.vmfb \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + tuning) | lines }}
      iree-compile exported/scheduler.mlir -o compiled/scheduler.vmfb \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + tuning) | lines }}
      iree-compile exported/unet.mlir -o compiled/unet.vmfb \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + tuning + image_tuning) | lines }}
      iree-compile exported/vae.mlir -o compiled/vae.vmfb \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + tuning + image_tuning) | lines }}
    outputs: [compiled]
    timeout: 2h

  - use: load
    when: {build: source}

  - id: arrange
    stage: compile
    when: {build: source}
    title: Put them where the server looks
    text: |
      The server takes no paths of programs. It looks in a cache for files with certain names, and downloads
      or builds what it misses. The names say gfx942, the server's default, whatever the program is for.
    files: [sdxl.json, arrange_sdxl.py, ../shared/diffusion/server_cache.py]
    run: python arrange_sdxl.py sdxl.json exported compiled cache

  - use: see-gpu

  - id: server
    stage: run
    when: {build: source}
    title: Start the server
    text: |
      Keep `--build_preference=export`: with every file in place it builds nothing, and it is the only choice
      that does not contact AMD's storage. The server has no authentication, so it listens on 127.0.0.1 alone.
      Set `PORT` if 8000 is taken. `--device_ids` says which GPU to use; on the CPU it is ignored.

      `--isolation=per_fiber` has it draw one image at a time. Without it, two images can wait for each other for ever.
    serve: |
      python -m shortfin_apps.sd.server \
        --host=127.0.0.1 --port="${PORT:-8000}" \
        --device={{ serve_device }} --device_ids=0 --isolation=per_fiber \
        --build_preference=export --artifacts_dir=cache \
        --model_config=sdxl.json \
        --tokenizers model model
    ready: &health {http: "http://127.0.0.1:${PORT:-8000}/health", give_up: Application startup failed}
    timeout: 30m

  - id: server
    stage: run
    when: {build: prebuilt}
    title: Start the server
    text: |
      On its first start the server downloads the programs and weights from AMD's storage into `cache`, and
      the tokenizers from Hugging Face. Later starts need the network too, to compare the files' sizes. Keep
      `clip`, `scheduler`, `unet`, `vae` and `irpa` out of your folder's path, or it mixes up the files.

      The server has no authentication, so it listens on 127.0.0.1 alone. Set `PORT` if 8000 is taken.
      `--device_ids` says which GPU to use.
    needs: {download: 6GB, disk: 8GB}
    serve: |
      python -m shortfin_apps.sd.server \
        --host=127.0.0.1 --port="${PORT:-8000}" \
        --device=amdgpu --device_ids=0 --target={{ target }} \
        --build_preference=precompiled{% if release == "3.1.0" %} --topology=spx_single{% else %} --isolation=per_fiber{% endif %} \
        --artifacts_dir=cache
    ready: *health
    timeout: 4h

  - use: diffusion-ask

  - id: reference
    stage: run
    when: {model: miniature}
    optional: true
    title: Draw the same image with diffusers
    text: |
      The reference is diffusers' pipeline in float32. It departs from the stock one in three ways, each to
      match the server:

      - It starts from the noise of shortfin's random generator, not torch's.
      - It pads the prompt to 64 tokens, not 77.
      - It embeds the timestep with a `freq_shift` of 1. SDXL's configuration says 0, but sharktank's UNet
        ignores that here, so **the server's images differ from stock diffusers'** even from the same noise.
    files: [draw_sdxl_references.py, ../shared/diffusion/references.py]
    run: python draw_sdxl_references.py model request.json references
    on_mock: {skip: true}

  - use: diffusion-compare
