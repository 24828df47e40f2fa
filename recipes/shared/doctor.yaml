# What `guidegen doctor` knows beyond the pins in releases.yaml. `releases` and `versions` are ranges as pip
# writes them, so they also cover releases that the guide does not list.
format: 1

# The meta package holds these to the first two numbers of its own version.
members:
  shark-ai: {leads: true, releases: "<3.9"}
  amdshark-ai: {leads: true, releases: ">=3.9", replaces: shark-ai}
  sharktank: {leads: true, releases: "<3.9"}
  amdsharktank: {leads: true, releases: ">=3.9", replaces: sharktank}
  shortfin: {leads: true}
  iree-base-compiler: {replaces: iree-compiler}
  iree-base-runtime: {replaces: iree-runtime}
  iree-turbine: {replaces: shark-turbine}
  # sharktank 3.8.0 was tested with wave-lang 3.7.0. But wave-lang 3.9 pins IREE 3.9, and so drags it along.
  wave-lang: {loose: true, releases: ">=3.7"}

nightly_flags:
  - --find-links=https://github.com/nod-ai/amd-shark-ai/releases/expanded_assets/dev-wheels
  - --find-links=https://iree.dev/pip-release-links.html

# What the Llama export imports. diffusers is left out, since only the SDXL and Flux exports need it.
undeclared:
  - {package: torch, needed_by: [sharktank, amdsharktank]}
  - {package: wave-lang, needed_by: [sharktank, amdsharktank], releases: ">=3.7"}
  - {package: pytest, needed_by: sharktank, releases: ">=3.4,<3.6"}

broken:
  # https://github.com/nod-ai/amd-shark-ai/pull/937
  - package: torch
    versions: ">=2.6"
    beside: sharktank
    releases: "<3.3"
    reason: The export succeeds, and the compile then fails on operations that this release's compiler does not know.
    instead: ">=2.3,<2.6"
  - package: torch
    versions: "<2.3"
    beside: [sharktank, amdsharktank]
    reason: No release of sharktank supports a torch older than 2.3.
    instead: ">=2.5"
  # https://github.com/nod-ai/amd-shark-ai/issues/349
  - package: torch
    versions: "==2.3.*"
    beside: [sharktank, amdsharktank]
    python: ">=3.12"
    reason: This torch's tracer refuses Python 3.12 and later, so every export fails.
    instead: ">=2.5,<2.6"
  - package: python
    versions: "<3.10"
    reason: shortfin and sharktank need Python 3.10 or later.
    instead: "3.11"

drivers:
  amd:
    pci_vendor: "0x1002"
    library: libamdhip64.so
    library_variable: IREE_HIP_DYLIB_PATH
    library_folders:
      [$ROCM_PATH/lib, /opt/rocm/lib, /opt/rocm-*/lib, $CONDA_PREFIX/lib, /usr/lib/*-linux-gnu, /usr/lib64, /usr/lib]
    start_function: hipInit
    count_function: hipGetDeviceCount
    unseen: >-
      In a container, start it with `--device /dev/kfd --device /dev/dri`. Otherwise load the kernel's driver with
      `sudo modprobe amdgpu`, and see that `rocminfo` lists the GPU.
    mismatch: >-
      See whether `rocminfo` lists it. This ROCm may be older than the card, or of another release than the `amdgpu`
      driver.
    advice: Install ROCm with its `amdgpu` kernel driver, and add `/opt/rocm/lib` to `LD_LIBRARY_PATH`.
  nvidia:
    pci_vendor: "0x10de"
    library: libcuda.so
    library_folders: [/usr/lib/*-linux-gnu, /usr/lib64, /usr/lib, /usr/local/nvidia/lib64, /usr/lib/wsl/lib]
    start_function: cuInit
    count_function: cuDeviceGetCount
    unseen: In a container, start it with `--gpus all`. Otherwise see that `nvidia-smi` lists the GPU.
    mismatch: >-
      The library must be the one that came with the kernel's driver, and not the toolkit's stub. See whether
      `nvidia-smi` works, and what is on `LD_LIBRARY_PATH`.
    advice: Install NVIDIA's driver, and check it with `nvidia-smi`.

# What `guidegen gpu` asks of a host before it installs anything. The locks were made with 3.11.
python: ">=3.11,<3.13"
programs: [curl]

report: [sharktuner, amdsharktuner, diffusers, transformers, tokenizers, huggingface-hub, gguf, numpy]
