# The guide's own words. Relative links start from docs/.
format: 1
first: [llama, llama-multi-device, llama-replicas, sdxl, flux]
manual: true
try_first: [smollm2-135m, miniature, sdxl-miniature, schnell-miniature]
families: [llama-3.1-8b*, llama-3.1-70b*, llama-3.1-405b*, own-*]
gather_files: true

# Memory and architectures are the makers' figures. ROCm 6.3 is the version in upstream's container image; later
# cards have the first version that supports them.
x-drivers:
  - &rocm-6 "[ROCm](https://rocm.docs.amd.com/projects/install-on-linux/en/latest/) 6.3 or later; no version was tested here."
  - &rocm-6-3-1 "[ROCm](https://rocm.docs.amd.com/projects/install-on-linux/en/latest/) 6.3.1 or later; no version was tested here."
  - &rocm-6-4 "[ROCm](https://rocm.docs.amd.com/projects/install-on-linux/en/latest/) 6.4.1 or later; no version was tested here."
  - &rocm-7 "[ROCm](https://rocm.docs.amd.com/projects/install-on-linux/en/latest/) 7.0 or later; no version was tested here."
  - &cuda "[NVIDIA's driver](https://www.nvidia.com/drivers); the CUDA toolkit is not needed."
x-other-amd: &other-amd >-
  IREE compiles for one AMD architecture at a time, and this guide has none of its models compiled for this one.
  [Try the steps on the CPU](#any-x86-64-cpu) first, and then [adapt them to your card](#my-card-is-not-listed).
x-no-server: &no-server shortfin can't serve on NVIDIA, so these plans generate text from a script.

cards:
  - {group: AMD Instinct, name: Instinct MI300X, architecture: gfx942, memory: 192GiB, driver: *rocm-6}
  - {group: AMD Instinct, name: Instinct MI325X, architecture: gfx942, memory: 256GiB, driver: *rocm-6-3-1}
  - group: AMD Instinct
    name: Instinct MI300A
    architecture: gfx942
    memory: 96GiB
    per_machine: 4
    driver: *rocm-6
    text: That is what HIP may take, by default, of the 128 GB that it shares with its processors. A machine has four.
  - {group: AMD Instinct, name: Instinct MI350X or MI355X, architecture: gfx950, memory: 288GiB, driver: *rocm-7}
  - group: AMD Instinct
    name: Instinct MI210, MI250 or MI250X
    architecture: gfx90a
    memory: 64GiB
    driver: *rocm-6
    text: An MI250 or MI250X shows as two devices, each with that memory.
  - {group: AMD Instinct, name: Instinct MI100, architecture: gfx908, memory: 32GiB, text: *other-amd}
  - {group: AMD Radeon, name: Radeon RX 7900 XTX, architecture: gfx1100, memory: 24GiB, driver: *rocm-6}
  - {group: AMD Radeon, name: Radeon RX 7900 XT, architecture: gfx1100, memory: 20GiB, driver: *rocm-6}
  - {group: AMD Radeon, name: Radeon RX 7900 GRE, architecture: gfx1100, memory: 16GiB, driver: *rocm-6}
  - {group: AMD Radeon, name: Radeon PRO W7800 or W7900, architecture: gfx1100, memory: 32GiB, driver: *rocm-6, text: A W7900 has 48 GB.}
  - {group: AMD Radeon, name: Radeon AI PRO R9700, architecture: gfx1201, memory: 32GiB, driver: *rocm-6-4}
  - group: AMD Radeon
    name: Radeon RX 9070 or 9070 XT
    architecture: gfx1201
    memory: 16GiB
    driver: *rocm-6-4
    text: >-
      Llama 3.1 8B's weights alone take 16 GB in float16. For a smaller Llama, follow the
      [R9700's steps](#radeon-ai-pro-r9700), which compile for the same architecture, with that model's
      repository in the download.
  - {group: AMD Radeon, name: Radeon RX 9060 XT, architecture: gfx1200, text: *other-amd}
  - {group: AMD Radeon, name: Radeon RX 7700 XT or 7800 XT, architecture: gfx1101, text: *other-amd}
  - {group: AMD Radeon, name: Radeon RX 7600, architecture: gfx1102, text: *other-amd}
  - {group: AMD Radeon, name: Radeon RX 6800 or 6900 XT, architecture: gfx1030, text: *other-amd}
  - {group: AMD Radeon, name: Ryzen AI Max (Strix Halo), architecture: gfx1151, text: *other-amd}
  - {group: Others, name: NVIDIA H100 or H200, architecture: sm_90, memory: 80GiB, driver: *cuda, text: *no-server}
  - {group: Others, name: NVIDIA A100, architecture: sm_80, memory: 40GiB, driver: *cuda, text: *no-server}
  - {group: Others, name: NVIDIA RTX 3090 or 4090, architecture: sm_86, memory: 24GiB, driver: *cuda, text: *no-server}
  - {group: Others, name: Any x86-64 CPU, text: "No GPU, driver or ROCm is needed. A full-size model is slow here."}

other_cards: |
  Ask the card for its architecture: `rocminfo | grep -m1 -o 'gfx[0-9a-f]*'` on AMD, or
  `nvidia-smi --query-gpu=name,compute_cap --format=csv` on NVIDIA.

  - **It is one of those above.** That card's plans fit yours, as far as your memory goes. NVIDIA's plans fit
    every card of compute capability 8.0 or more.
  - **It is another AMD architecture.** Open
    [the small model's plan for the RX 7900 XTX](recipes/llama.md?model=smollm2-135m&target=gfx1100), and put
    your `gfx` name in place of `gfx1100` in the compile step. Nobody has tried that here, and the compiler or ROCm may
    refuse it: see [IREE's list of targets](https://iree.dev/guides/deployment-configurations/gpu-rocm/).
  - **It is Intel's, Apple's or an older NVIDIA.** This guide has nothing for the GPU.
    On Linux, [the CPU's plans](#any-x86-64-cpu) still apply.

prerequisites:
  - title: System
    text: Linux, bash, curl, and [Python 3.11](https://www.python.org/downloads/) as `python3`.
  - title: Licence
    needs: HF_TOKEN
    matches: 'hf download\s+([\w.-]+/[\w.-]+)'
    text: Sign in at [the model's page](https://huggingface.co/{1}) and accept its licence. Approval can take a while.
  - title: Token
    needs: HF_TOKEN
    text: >-
      [Make a token](https://huggingface.co/settings/tokens) that can read, in that account. Run
      `read -rs HF_TOKEN && export HF_TOKEN` in this terminal, and paste it.
  - title: HAProxy
    needs: haproxy
    text: Version 2.5 or later. On Debian or Ubuntu, `sudo apt install haproxy`.
  - title: Smaller install
    optional: true
    text: >-
      pip's default `torch` is a CUDA build that these steps don't need. For the CPU build, first run
      `export PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu`.
  - title: guidegen
    optional: true
    text: It explains errors and checks your machine; [get it](installation.md#get-guidegen) if a step fails.

sections:
  guidegen manual:
    - manual/markdown.md
    - manual/first-recipe.md
    - manual/maintaining.md
    - manual/templates.md
    - manual/warnings.md
    - manual/recipe-reference.md
    - manual/commands.md
    - manual/running.md
    - manual/checks.md
    - manual/statuses.md
    - manual/rehearsals.md
    - manual/publishing.md
    - manual/explain.md
    - manual/audit.md
    - manual/bisect.md
    - manual/checklist.md
    - manual/hardware.md
    - manual/bundles.md
    - manual/clusters.md
    - manual/performance.md
    - manual/*.md

pages:
  home:
    title: Serve a model with SHARK
    before: |
      Pick your hardware and a model, and get the commands. Each page says whether they worked, where and when.

      SHARK is AMD's open stack for serving models: **sharktank** exports a model, **IREE** compiles it for your
      device, and **shortfin** serves it over HTTP. You need Linux and Python 3.11.

  hardware:
    before: |
      Find your card, or [see what to try if it is not here](#my-card-is-not-listed). Beside each model is the
      memory that it needs on each GPU. Its page has more variants.

  installation:
    before: |
      You need Linux and Python 3.11; for an AMD GPU, [the ROCm that your card needs](hardware.md) too. Each recipe opens with these same steps, so you
      can also go straight to one. Choose a stable release unless you need a fix that only a nightly has.
    after: |
      ## Why one call of pip

      sharktank writes programs for the IREE compiler of its own release, and shortfin runs what that compiler
      makes. Their packages don't say so: only the meta package `shark-ai` pins IREE. pip solves for what one
      call names, and keeps whatever else is installed, so a second call can leave packages of two releases side
      by side and still exit 0.

      The failure comes much later, and names no version. With sharktank 3.1.0 and the compiler of 3.0.0,
      compiling Llama 8B ends in `uses -131072 bytes of shared memory`. So name every package in one call, in a
      new virtual environment, and make another environment to change release.

      ## Why nightlies and `shark-ai[apps]` don't mix

      `shark-ai[apps]` pins the stable versions of some of the packages. Installed one after the other, the two
      give neither a release nor a nightly:

      | Order | What pip does |
      | --- | --- |
      | Nightlies, then `shark-ai[apps]` | It puts the stable release back for the packages that `shark-ai` pins, and leaves the other nightlies. |
      | `shark-ai[apps]`, then nightlies | Without `--upgrade` it keeps the stable packages, which already satisfy it. With it, it replaces only those that you name. |

      ## Get guidegen

      No step needs it. It writes this guide, and can explain an error and check your machine. Clone this guide's
      repository, which the top of the published site links to. In the clone, install it apart from the stack:

      ```bash
      python3 -m venv ~/.local/share/guidegen
      ~/.local/share/guidegen/bin/pip install .
      alias guidegen=~/.local/share/guidegen/bin/guidegen
      ```

      ## Check an environment

      With the stack's environment active, `guidegen doctor` names the packages that don't belong together, and prints the one
      pip command that mends it. See [the manual](manual/explain.md).

  variants:
    before: |
      The memory here is an estimate, with room to work; a plan's own page gives what was measured. To start from
      your hardware, see [what it can run](hardware.md).

  links:
    title: Upstream's guides
    before: |
      This guide covers the flows that it can test. For the rest, and to build the stack from source, see
      upstream's user and developer guides. Read those of your release: flags and module names change.

  changes:
    before: |
      Choose the release that you have, and the one that you want. From 3.0,
      [start further down](#if-you-come-from-30s-sdxl-guide).
    after: |
      ## If you come from 3.0's SDXL guide

      Start in a new virtual environment, and follow [Serve SDXL](recipes/sdxl.md). These things have changed:

      | In 3.0's guide | Now |
      | --- | --- |
      | `pip install shark-ai[apps]`, then a pre-release `shortfin` on top | One call of pip, with every version pinned. The second step mixes releases: leave it out. |
      | The server is started with `--topology="spx_single"` | The same in 3.1.0. 3.8.0 needs no topology. |
      | The server listens on every interface | It still does by default, so the recipe gives `--host=127.0.0.1`. |
      | A reply's `images` hold bare RGB pixels, in base64 | The same in 3.1.0. In 3.8.0 they hold PNG files, so **a client written for 3.0 must change**. |
      | The programs and weights are AMD's prebuilt files | AMD has moved those files, so the download may no longer work. From 3.8.0 on, export and compile the model yourself. |
      | Downloads are kept in `~/.cache/shark` | Still the default. The recipe gives `--artifacts_dir`, so that the files of two releases never share a folder. |
      | SDXL is the only model | 3.1.0 adds [Llama 3.1](recipes/llama.md), and 3.8.0 also serves [FLUX.1](recipes/flux.md). |

      The interactive client is still there: `python -m shortfin_apps.sd.simple_client --interactive --host http://127.0.0.1`.
