format: 1
title: Run Llama on an NVIDIA GPU
text: |
  Export Llama 3.1 8B, compile it for CUDA, and generate through IREE's runtime, with each logit checked
  against PyTorch's. With no GPU, [try it on any CPU](llama-cuda.md?model=miniature).

  <details><summary>Why there is no server</summary>

  shortfin has no CUDA device, so there is no server here: a short script calls the compiled model as
  shortfin would. The flow has two parts. The first builds the model, on any Linux machine. The second needs
  the GPU and its driver, and Python 3.11 or 3.12; it does not need the CUDA toolkit.

  Nothing here is tuned for speed. IREE can't compile its fused attention for CUDA, so attention is written
  out as matrix products, whose time and memory grow with the square of the prompt. The model is exported for
  its whole context of 131,072 tokens, but this page goes no further than about 2,000.

  </details>

environment: clean
secrets: [HF_TOKEN]

vars:
  weights: model.gguf
  weights_flag: --gguf-file
  scaling_from: hf/config.json
  scaling: factor 8, from a context of 8192 tokens
  export_flags: [--bs-prefill=1, --bs-decode=1, --attention-kernel=decomposed]
  compile_flags: []
  runtime: '{% for pin in pins if "iree-base-runtime" in pin %}{{ pin }}{% endfor %} {{ packages }}'
  model_flags: --device={{ driver }} --vmfb=model.vmfb --parameters=model.gguf --config=config.json

options:
  release: {shared: releases}
  model:
    title: Model
    values:
      llama-3.1-8b:
        title: Llama 3.1 8B Instruct
        tags: [safetensors]
        vars:
          repository: meta-llama/Llama-3.1-8B-Instruct
          packages: numpy gguf tokenizers huggingface-hub
          prompts: 2
        needs:
          export: {memory: 8GB}
          # transformers holds the weights in float32, which is 32 GB. The compiled model holds 16 GB.
          run: {gpu_memory: 40GB, memory: 40GB}
        facts: {Size: 8B, Precision: float16, Licence: Llama 3.1 Community}
      miniature:
        title: Seeded miniature
        text: Two layers with Llama 3.1's head size, grouped-query attention and RoPE scaling, in 7 MB.
        tags: [safetensors]
        stands_for: llama-3.1-8b
        vars: {packages: numpy, prompts: 3}
        facts: {Size: 3.4M, Precision: float16}
  target: {shared: targets}

selections:
  - of: {release: newest, model: llama-3.1-8b, target: nvidia}
    vars: {driver: cuda}
  - of: {release: cuda, model: miniature, target: cpu}
    vars: {driver: local-task}
  - of: {release: cuda, model: miniature, target: nvidia}
    vars: {driver: cuda}
    needs: {run: {gpu_memory: 1GB}}

steps:
  - use: install

  - id: shapes
    stage: download
    when: {model: llama-3.1-8b}
    title: Get the model's shapes
    text: |
      The export and the compiler never read a weight, so this machine needs none. The script writes a blank
      checkpoint, which takes no disk, and Meta's own configuration goes over the one that it wrote.
    needs: {env: HF_TOKEN}
    files: ../shared/llama/blank_llama.py
    run: |
      python blank_llama.py hf --size 8b
      hf download {{ repository }} config.json --local-dir hf
    outputs: [hf]
    rehearse:
      run: python blank_llama.py hf --size 8b
      note: The configuration is the script's copy of Meta's figures, with all 32 layers

  - use: llama-miniature
    when: {model: miniature}
  - use: llama-weights
  - use: llama-build
  - use: llama-miniature-reference
    when: {model: miniature}

  - &runtime
    id: runtime
    stage: run
    when: {model: miniature}
    title: Install the runtime
    text: Where the model will run, make a second, small environment. The runtime must be the compiler's release.
    carry: [model.vmfb, model.gguf, config.json, reference.json]
    lock: ../shared/locks/{{ release }}.txt
    wheels: "{{ runtime }}"
    run: |
      python3 -m venv .venv
      source .venv/bin/activate
      python -m pip install -c constraints.txt {{ runtime }}

  - <<: *runtime
    when: {model: llama-3.1-8b}
    carry: [model.vmfb, config.json]

  - id: device
    stage: run
    title: Check that IREE sees the device
    text: IREE loads the driver's library by itself. If that is missing, this step says so.
    run: iree-run-module --dump_devices={{ driver }}
    expect: {contains: "--device={{ driver }}://"}

  - id: pytorch
    stage: run
    when: {model: llama-3.1-8b}
    title: Check that PyTorch sees it too
    text: |
      The right answers will come from transformers, on this GPU. Set `TORCH_PYTHON` to a Python that has
      transformers and a PyTorch for your driver. If you have none, make one: `python3 -m venv pytorch`, then
      `pytorch/bin/pip install torch transformers`, then `export TORCH_PYTHON=pytorch/bin/python`.
    needs: {env: TORCH_PYTHON}
    run: |
      "$TORCH_PYTHON" - <<'EOF'
      import torch, transformers
      print("torch", torch.__version__, "and transformers", transformers.__version__)
      print("PyTorch sees", torch.cuda.get_device_name())
      EOF
    expect: {contains: PyTorch sees}

  - id: download
    stage: run
    when: {model: llama-3.1-8b}
    title: Download the model
    text: This fetches the weights, their index, their configuration and the tokenizer.
    needs: {download: 16GB, disk: 17GB, env: HF_TOKEN}
    run: |
      hf download {{ repository }} \
        --include config.json 'model*.safetensors*' tokenizer.json \
        --local-dir hf
    outputs: [hf]
    timeout: 12h
    rehearse:
      files:
        - ../shared/llama/blank_llama.py
        - ../shared/llama/import_llama.py
        - ../shared/llama/rope_scaling.py
        - seed_weights.py
      run: |
        python blank_llama.py hf --size 8b
        python seed_weights.py hf
      needs: {disk: 17GB}
      note: Random weights from a fixed seed, in all 32 layers, and a tokenizer whose words are numbers

  - id: weights
    stage: run
    when: {model: llama-3.1-8b}
    title: Import the weights
    text: This is the first part's script again. Now the file that it writes has the weights in it.
    needs: {disk: 17GB}
    files: [../shared/llama/import_llama.py, ../shared/llama/rope_scaling.py]
    run: python import_llama.py hf model.gguf
    outputs: [model.gguf]
    timeout: 2h

  - id: ask
    stage: run
    when: {model: llama-3.1-8b}
    title: Ask a question
    text: The script writes the question as the model was trained to see it, and prints the answer.
    files: [ask.py, generate.py]
    run: |
      python ask.py --tokenizer=hf/tokenizer.json \
        {{ model_flags }} \
        'Name the capital of the United States.'
    expect: {matches: '^Answer: .*Washington', not_degenerate: true}
    rehearse:
      expect: {matches: '^Answer: \d+'}
      note: Random weights know no capital, so any answer will do

  - id: reference
    stage: run
    when: {model: llama-3.1-8b}
    title: Work out the right answers
    text: |
      transformers continues a short and a long count in float32, with no part of the SHARK stack and no
      cache. Only the long one can show whether RoPE scaling was applied.

      A logit may be off by a tenth of the largest. That share was chosen with random weights, where 32 layers
      in float16 use less than half of it. Among 128,256 tokens the best two are often closer than that, so it
      is the logits that must agree, and the tokens need not.
    files: ../shared/scripts/reference_logits.py
    run: |
      short=$(seq -s ' ' 1 25)
      long=$(seq -s ' ' 1 999)
      "$TORCH_PYTHON" reference_logits.py hf reference.json \
        --device=cuda --tokens=12 --tolerance=0.1 --allow-ties \
        --prompt "$short" --prompt "$long"

  - id: generate
    stage: run
    title: Generate
    text: |
      For each prompt, one prefill call reads it and gives the logits of the first new token. Each of the
      other eleven takes a decode call, which reads and writes the paged cache on the device.
    files: generate.py
    run: |
      python generate.py --reference=reference.json --output=logits.npy \
        {{ model_flags }}
    expect: {contains: ["On {{ driver }}: prefill", then 11 decode steps]}
    measure:
      long_prefill: {matches: 'tokens in ([\d.]+) s', unit: s, better: lower}
      decode_step: {matches: 'steps of ([\d.]+) ms', unit: ms, better: lower}

  - id: compare
    stage: run
    title: Compare with PyTorch
    text: Every logit of every step must lie within the tolerance.
    files: compare_logits.py
    run: python compare_logits.py logits.npy reference.json
    expect: {contains: "{{ prompts }} of {{ prompts }} answers agree with PyTorch's"}

  - &unscaled
    id: unscaled
    stage: run
    when: {model: miniature}
    optional: true
    title: See that RoPE scaling counts
    text: |
      Compare again, with what transformers computes when its RoPE scaling is taken out. After the long prompt
      the two must be too far apart: so an export without the scaling would have failed the step above.
    run: python compare_logits.py logits.npy reference.json --unscaled || echo "Rejected."
    expect: &rejected {matches: ['^After \d{4} tokens: .* beyond the tolerance', '^Rejected\.']}

  - <<: *unscaled
    when: {model: llama-3.1-8b}
    text: |
      Compare again, with what transformers computes when its RoPE scaling is taken out. If the long prompt is
      now beyond the tolerance, an export without the scaling would have failed the step above. With random
      weights it is. Trained ones may depend less on the scaling, so here that is shown and not demanded.
    expect: {matches: '^After \d{4} tokens: .* the tolerance'}
    rehearse:
      expect: *rejected
      note: The comparison must reject the model without RoPE scaling

  - id: control
    stage: run
    when: {model: miniature}
    optional: true
    title: See a wrong result rejected
    text: |
      Generate again, with the cache wiped after prefill. The model still gives its logits, and the comparison
      must refuse every answer. This also shows that decode reads what prefill wrote.
    run: |
      python generate.py --reference=reference.json --output=wrong.npy --forget \
        {{ model_flags }}
      python compare_logits.py wrong.npy reference.json || echo "Rejected."
    expect: {contains: [0 of 3 answers agree, Rejected.]}
