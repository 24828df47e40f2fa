# Each release of the stack; the first is the default. Recipes select releases by tag, so a new one is added
# here alone.
#
#   newest              what is offered on one release only is offered on this one
#   llama               Llama 3.1 is exported, compiled and served as the current guide has it
#   llama-early         the same with the first guide's flags and its plain-text reply
#   llama-mxfp4         Llama 3.1 405B runs in MXFP4 on one GPU
#   llama-extras        Llama is also offered for Radeon cards and the CPU
#   llama-smoke         only the smallest Llama on the CPU is offered
#   replicas, tensor-parallel, pipeline-parallel, sdxl-prebuilt, sdxl-export, flux, cuda
#                       that flow is offered
#
# A release's `text` says what changes for a reader who comes from the one below it. Its variables:
#
#   sharktank     that package's name
#   llm_server    the command that serves a Llama, less its address
#   llm_reply     Python that takes the text out of that server's `reply`
#   llm_limits    what limits.py must know of that server
#
# Packages are named one by one, never through the meta package `shark-ai`, so that `--pin` can replace one.
format: 1
title: Release
values:
  3.9.0:
    text: >-
      sharktank's package and modules are now named `amdsharktank`. Compiling Llama for the CPU can stop at
      `exceeded stack allocation limit`, so those steps raise the limit.
    tags:
      [newest, llama, llama-mxfp4, llama-extras, replicas, pipeline-parallel, sdxl-prebuilt, sdxl-export, flux, cuda]
    vars: &vars
      sharktank: amdsharktank
      llm_server:
        - python -m shortfin_apps.llm.server
        - --device={{ serve_device }} --device_ids {{ device_ids }}
        - --tokenizer_json=hf/tokenizer.json
        - --model_config=config.json
        - --vmfb=model.vmfb
        - --parameters {{ weights }}
      llm_reply: json.load(reply)["responses"][0]["responses"][0]["text"]
      llm_limits: --refusals QUEUE_FULL KVCACHE_PAGES_FULL
    overrides:
      # One copy out of the cache takes 64 KiB, twice the default limit.
      - &large-stack {when: {target: cpu}, vars: {llm_flags: [--iree-llvmcpu-stack-allocation-limit=65536]}}
    pins:
      amdsharktank: 3.9.0
      shortfin[apps]: 3.9.0
      iree-base-compiler: 3.9.0
      iree-base-runtime: 3.9.0
      iree-turbine: 3.9.0
      # Imported, but declared by none of the above.
      wave-lang: 3.9.0
      torch: 2.13.0
      diffusers: 0.39.0
    # With PyPI's torch, which is a CUDA build.
    needs: &install {install: {download: 3GB, disk: 6GB}}
    links:
      Upstream's user guide: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/user_guide.md
      Upstream's developer guide: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/developer_guide.md

  3.8.0:
    text: >-
      SDXL's reply now holds PNG files, where 3.1.0's held bare pixels, so older clients must change. Llama's
      replies no longer stream, and pipeline parallelism takes the place of tensor parallelism.
    tags:
      [llama, llama-mxfp4, llama-extras, replicas, pipeline-parallel, sdxl-prebuilt, sdxl-export, flux, cuda]
    vars: {<<: *vars, sharktank: sharktank}
    pins:
      sharktank: 3.8.0
      shortfin[apps]: 3.8.0
      iree-base-compiler: 3.8.0
      iree-base-runtime: 3.8.0
      iree-turbine: 3.8.0
      wave-lang: 3.8.0
      torch: 2.13.0
      diffusers: 0.39.0
    needs: *install
    links:
      Upstream's user guide: https://github.com/nod-ai/shark-ai/blob/v3.8.0/docs/user_guide.md
      Upstream's developer guide: https://github.com/nod-ai/shark-ai/blob/v3.8.0/docs/developer_guide.md

  3.6.0:
    text: >-
      From Llama's server, the reply is now JSON and no longer plain text, so older clients must change. The server
      refuses a request that it has no slot for. This is the last release with tensor parallelism.
    tags: [tensor-parallel]
    vars: {<<: *vars, sharktank: sharktank, llm_limits: --refusals QUEUE_FULL}
    pins:
      sharktank: 3.6.0
      shortfin[apps]: 3.6.0
      iree-base-compiler: 3.6.0
      iree-base-runtime: 3.6.0
      iree-turbine: 3.6.0
      torch: 2.13.0
    needs: *install
    links:
      Upstream's user guide: https://github.com/nod-ai/shark-ai/blob/v3.6.0/docs/user_guide.md
      Upstream's developer guide: https://github.com/nod-ai/shark-ai/blob/v3.6.0/docs/developer_guide.md

  3.1.0:
    text: >-
      Llama's reply is plain text, and SDXL's holds bare pixels. Keep to the torch that is pinned here: with
      torch 2.13 the export succeeds, and the compile then fails on `torch.operator`.
    tags: [llama-early, sdxl-prebuilt]
    vars:
      <<: *vars
      sharktank: sharktank
      llm_reply: 'reply.read().decode().removeprefix("data: ")'
      llm_limits: --plain-text
    pins:
      sharktank: 3.1.0
      shortfin[apps]: 3.1.0
      iree-base-compiler: 3.1.0
      iree-base-runtime: 3.1.0
      iree-turbine: 3.1.0
      torch: 2.3.0
    needs: {install: {download: 4GB, disk: 8GB}}
    links:
      Upstream's user guide: https://github.com/nod-ai/shark-ai/blob/v3.1.0/docs/user_guide.md
      Upstream's developer guide: https://github.com/nod-ai/shark-ai/blob/v3.1.0/docs/developer_guide.md

  nightly:
    title: Nightly
    text: The newest builds from the vendors' own pages. They change every day, so they can break any day.
    tags: [llama-smoke]
    on_request: true
    overrides: [*large-stack]
    vars:
      <<: *vars
      pip_flags:
        - --pre
        - --find-links https://github.com/nod-ai/amd-shark-ai/releases/expanded_assets/dev-wheels
        - --find-links https://iree.dev/pip-release-links.html
    pins:
      amdsharktank: "*"
      shortfin[apps]: "*"
      iree-base-compiler: "*"
      iree-base-runtime: "*"
      iree-turbine: "*"
      wave-lang: "*"
      torch: 2.13.0
    needs: *install
    links:
      Upstream's nightly releases: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/nightly_releases.md
