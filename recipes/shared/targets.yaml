# Each kind of device that a model is compiled for. Recipes select targets by name or tag.
#
#   iree_device    the value of iree-compile's --iree-hal-target-device
#   target_flags   what else iree-compile needs to know of the processor
#   llm_flags      upstream's tuning for language models
#   serve_device   the value of the shortfin LLM server's --device
format: 1
title: Hardware
values:
  cpu:
    title: CPU
    vars:
      iree_device: local
      target_flags: [--iree-hal-local-target-device-backends=llvm-cpu, --iree-llvmcpu-target-cpu=host]
      llm_flags: []
      serve_device: local-task

  gfx942:
    title: AMD MI300X or MI325X (gfx942)
    tags: [amd, instinct]
    mock: mock-gpu
    vars:
      iree_device: hip
      target_flags: [--iree-hip-target=gfx942]
      llm_flags: &amd-llm-flags
        - --iree-hal-indirect-command-buffers=true
        - --iree-stream-resource-memory-model=discrete
        - --iree-hal-memoization=true
        - --iree-codegen-enable-default-tuning-specs=true
      serve_device: hip
    needs: {run: {gpu: gfx942}}

  gfx1100:
    title: AMD RX 7900 or W7900 (gfx1100)
    tags: [amd, radeon]
    mock: mock-gpu
    vars:
      iree_device: hip
      target_flags: [--iree-hip-target=gfx1100]
      llm_flags: *amd-llm-flags
      serve_device: hip
    needs: {run: {gpu: gfx1100}}

  gfx950:
    title: AMD MI350X or MI355X (gfx950)
    tags: [amd, mxfp4, further-cards]
    mock: mock-gpu
    vars:
      iree_device: hip
      target_flags: [--iree-hip-target=gfx950]
      llm_flags: *amd-llm-flags
      serve_device: hip
    needs: {run: {gpu: gfx950}}

  gfx90a:
    title: AMD MI210 or MI250 (gfx90a)
    tags: [amd, further-cards]
    mock: mock-gpu
    vars:
      iree_device: hip
      target_flags: [--iree-hip-target=gfx90a]
      llm_flags: *amd-llm-flags
      serve_device: hip
    needs: {run: {gpu: gfx90a}}

  gfx1201:
    title: AMD RX 9070 or AI PRO R9700 (gfx1201)
    tags: [amd, further-cards]
    mock: mock-gpu
    vars:
      iree_device: hip
      target_flags: [--iree-hip-target=gfx1201]
      llm_flags: *amd-llm-flags
      serve_device: hip
    needs: {run: {gpu: gfx1201}}

  cuda:
    title: NVIDIA GPU (sm_80 or later)
    text: shortfin has no CUDA device, so a model compiled for it is run through IREE's runtime.
    tags: [nvidia]
    vars:
      iree_device: cuda
      # IREE refuses sm_90; code for sm_80 runs on later GPUs.
      target_flags: [--iree-cuda-target=sm_80]
      llm_flags: []
    needs: {run: {gpu: sm_80}}
