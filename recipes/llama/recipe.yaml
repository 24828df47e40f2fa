format: 1
title: Serve Llama 3.1
text: |
  Export a Llama with sharktank, compile it with IREE, serve it over HTTP with shortfin, and check its answer.

  You need Linux, Python 3.11 and curl; for an AMD GPU, ROCm too. Only the server needs the GPU.
  To try every step first, choose SmolLM2 and the CPU. It takes a few minutes, and no token.

secrets: [HF_TOKEN]
ports: [PORT]

options:
  release: {shared: releases}
  model: {shared: llama-models}
  target: {shared: targets}

selections:
  - of: {release: llama, model: 8b, target: instinct}
    needs: &gpu-for-8b {run: {gpu_memory: 20GB}}
  - of: {release: llama-extras, model: 8b, target: radeon}
    needs: *gpu-for-8b
  - of: {release: llama-extras, model: 8b, target: cpu}
    needs: {run: {memory: 24GB}}
  - of: {release: llama, model: 70b, target: instinct}
  - of: {release: llama-mxfp4, model: llama-3.1-405b-mxfp4, target: mxfp4}
  - of: {release: llama, model: own, target: instinct}
  - of: {release: llama-extras, model: own, target: cpu}
  - of: {release: llama-early, model: llama-3.1-8b-gguf, target: instinct}
    # This release builds a mask of the whole context squared, which alone takes 17 GB.
    needs: {<<: *gpu-for-8b, export: {memory: 48GB}}
  # Stand-ins. The home page starts with the first.
  - of: {release: llama-extras, model: smollm2-135m, target: [cpu, instinct, radeon]}
  - of: {release: [llama, llama-smoke], model: smollm2-135m, target: cpu}
  - of: {release: [llama, llama-early], model: llama-8b-twin, target: instinct}
  - of: {release: llama-extras, model: llama-8b-twin, target: [radeon, cpu]}
  - of: {release: llama-extras, model: twin, target: instinct}
  - of: {release: llama-extras, model: toy, target: cpu}

steps:
  - use: install

  - id: download
    stage: download
    when: {model: llama-3.1-8b-gguf}
    unless: {release: llama-early}
    title: Download the model
    text: |
      These are the weights and the tokenizer that `sharktank.utils.hf_datasets llama3_8B_fp16` names. From
      3.8.0 on that command takes the file names for revisions, so it can't fetch them.

      sharktank does not apply Llama 3.1's RoPE scaling, so keep prompts below 8,192 tokens.
    run: |
      hf download SanctumAI/Meta-Llama-3.1-8B-Instruct-GGUF meta-llama-3.1-8b-instruct.f16.gguf --local-dir hf
      hf download NousResearch/Meta-Llama-3-8B-Instruct tokenizer.json tokenizer_config.json --local-dir hf
    outputs: [hf]
    timeout: 12h

  - id: download
    stage: download
    when: {model: llama-3.1-8b-gguf, release: llama-early}
    title: Download the model
    text: This fetches the weights and a tokenizer.
    run: python -m {{ sharktank }}.utils.hf_datasets llama3_8B_fp16 --local-dir hf
    outputs: [hf]
    timeout: 12h

  - id: link
    stage: download
    when: {model: own-safetensors}
    title: Point to your model
    text: The later steps find it as `hf`. Nothing is written there.
    needs: {env: MODEL_DIR}
    inputs: [$MODEL_DIR]
    run: ln -s "$(realpath -e "$MODEL_DIR")" hf

  - id: link
    stage: download
    when: {model: own-gguf}
    title: Point to your model
    text: The later steps find it as `model.gguf`, and its tokenizer in `hf`. Nothing is written to either.
    needs: {env: [GGUF_FILE, TOKENIZER_DIR]}
    inputs: [$GGUF_FILE]
    run: |
      ln -s "$(realpath -e "$GGUF_FILE")" model.gguf
      ln -s "$(realpath -e "$TOKENIZER_DIR")" hf

  - use: llama-weights

  - id: import
    stage: export
    when: {model: llama-3.1-405b-mxfp4}
    title: Import the weights
    text: The importer for models quantised with Quark reads a single file, so the shards are merged first.
    files: merge_shards.py
    run: |
      python merge_shards.py hf merged.safetensors
      python -m {{ sharktank }}.models.llama.tools.import_quark_dataset \
        --params=merged.safetensors \
        --config-json=hf/config.json \
        --model-base=405b \
        --quantizer-dtype=float8_e4m3fn \
        --weight-dtype-override=float16 \
        --output-irpa-file=model.irpa
      rm merged.safetensors
    outputs: [model.irpa]
    timeout: 4h

  - id: twin
    stage: export
    when: {model: twin}
    title: Write the shape twin
    text: The compiler sees only the shapes of the weights, so blank ones do.
    files: ../shared/llama/make_twin.py
    run: python make_twin.py twin.gguf --heads {{ heads }} --feed-forward {{ feed_forward }}
    outputs: [twin.gguf]

  - id: toy
    stage: export
    when: {model: toy}
    title: Write the toy
    text: Its weights are random, from a fixed seed.
    run: python -m {{ sharktank }}.models.llama.toy_llama -o model.irpa
    outputs: [model.irpa]

  - use: llama-build
  - use: load
  - use: see-gpu
  - use: llama-reference

  - id: reference
    stage: run
    when: {model: toy}
    title: Work out the right answer
    text: The script runs the toy in PyTorch, and gives it a tokenizer.
    files: toy_reference.py
    run: python toy_reference.py hf {{ prompt }} --tokens 5
    expect: {contains: "PyTorch answers: {{ answer }}"}

  - id: server
    stage: run
    unless: {model: twin}
    title: Start the server
    text: |
      The server has no authentication, and without `--host` it listens on every interface. Set `PORT` if
      8000 is taken. `--device_ids` says which GPU to use; on the CPU it is ignored.
    serve: |
      python -m shortfin_apps.llm.server \
        --host=127.0.0.1 --port="${PORT:-8000}" \
        {{ (["--device=" ~ serve_device] + server_flags) | lines }} \
        --device_ids=0 \
        --tokenizer_json=hf/tokenizer.json \
        --model_config=config.json \
        --vmfb=model.vmfb \
        --parameters={{ weights }}
    ready: {http: "http://127.0.0.1:${PORT:-8000}/health", give_up: Application startup failed}
    timeout: 30m

  - id: ask
    stage: run
    unless: [{model: [twin, toy]}, {release: llama-early}]
    title: Ask a question
    text: |
      The server applies no chat template, so the prompt is written as the model was trained to see it. The
      reply is JSON, with the text at `responses[0].responses[0].text`.
    run: &ask |
      curl -fsS "http://127.0.0.1:${PORT:-8000}/generate" \
        -H 'Content-Type: application/json' \
        -d '{
          "text": "{{ prompt }}",
          "sampling_params": {"max_completion_tokens": 24}
        }'
    expect:
      json: {path: "responses[0].responses[0].text", contains: "{{ answer }}", not_degenerate: true}

  - id: ask
    stage: run
    when: {release: llama-early}
    unless: {model: twin}
    title: Ask a question
    text: This release replies with plain text, after `data:`.
    run: *ask
    expect: {matches: "^data: .*{{ answer }}", not_degenerate: true}

  - id: ask
    stage: run
    when: {model: toy}
    title: Ask for the next tokens
    text: |
      The reply should start with the tokens that PyTorch gave.

      Keep `--block-seq-stride=32` in the export. On a processor with AVX-512, IREE's attention reads the keys
      32 at a time, and with pages of 16 tokens the toy answers `37 250 193`, with no error. If you need such
      pages, export with `--attention-kernel=decomposed`. Upstream
      [tracks differences](https://github.com/nod-ai/amd-shark-ai/issues/1758) between IREE and PyTorch on its
      toy models.
    run: *ask
    expect:
      json: {path: "responses[0].responses[0].text", matches: '\A{{ answer }}\b'}

  - use: llama-compare

  - id: stop
    stage: run
    unless: {model: twin}
    title: Stop the server
    text: A server that is stuck in a request ignores the first signal, so this follows it with a second.
    stop: server
