format: 1
title: Serve Llama 3.1
text: |
  Get a Llama that answers over HTTP, served by shortfin. It has no OpenAI API, and the newest release neither
  streams nor samples. With no GPU or token, [try it on any CPU](llama.md?model=smollm2-135m).

environment: clean
secrets: [HF_TOKEN]
ports: [PORT]

vars:
  hf: hf download
  address: http://127.0.0.1:${PORT:-8000}
  device_ids: [0]
  devices_text: "`--device_ids` says which GPU to use; on the CPU it is ignored."
  server_environment: []

options:
  release: {shared: releases}
  model: {shared: llama-models}
  target: {shared: targets}

selections:
  # 16.1 GB of weights, 2.1 GB of cache, 4.2 GB of logits for the longest prompt that fits it, and activations.
  - of: {release: newest, model: [llama-3.1-8b, llama-3.1-8b-base], target: instinct}
    needs: &gpu-for-8b {run: {gpu_memory: 27GB}}
    # These alone are rehearsed at full depth.
    vars: {layers: 32, left_out: 0GB}
  - of: {release: llama, model: 8b, target: instinct}
    needs: *gpu-for-8b
  - of: {release: llama-extras, model: 8b, target: radeon}
    # Half the cache halves the longest prompt, so that an RX 7900 XTX holds its logits.
    needs: {run: {gpu_memory: 23GB}}
    vars:
      pages: 256
      left_out: 14.1GB
      export_flags: [--bs-prefill=1, --bs-decode=4, "--device-block-count={{ pages }}"]
  - of: {release: newest, model: llama-3.1-8b, target: further-cards}
    needs: *gpu-for-8b
  - of: {release: llama-extras, model: 8b, target: cpu}
    needs: {run: {memory: 24GB}}
  - of: {release: newest, model: llama-3.1-8b-fp8, target: instinct}
    needs: {run: {gpu_memory: 20GB}}
  - of: {release: newest, model: llama-3.1-8b-fp8, target: gfx1201}
    needs: {run: {gpu_memory: 16GB}}
  - of: {release: llama, model: 70b, target: instinct}
  - of: {release: llama-mxfp4, model: llama-3.1-405b-mxfp4, target: mxfp4}
  - of: {release: llama, model: own, target: instinct}
  - of: {release: llama-extras, model: own, target: cpu}
  - of: {release: llama-early, model: llama-3.1-8b-gguf, target: instinct}
    # Without the flag, this release's client only links to files in its own cache.
    vars: {hf: huggingface-cli download --local-dir-use-symlinks False, left_out: 14.1GB}
    needs: *gpu-for-8b
  # Stand-ins. The home page starts with the first.
  - of: {release: [llama, llama-smoke], model: smollm2-135m, target: cpu}
  - of: {release: llama-extras, model: smollm2-135m, target: [instinct, radeon]}
    needs: {run: {gpu_memory: 3GB}}
  - of: {release: newest, model: smollm2-1.7b, target: cpu}
  - of: {release: llama, model: [miniature, toy], target: cpu}
  - of: {release: llama, model: toy, target: instinct}
    needs: {run: {gpu_memory: 3GB}}

steps:
  - use: install

  - id: download
    stage: download
    when: {model: llama-3.1-8b-gguf}
    title: Download the model
    text: |
      These are the weights that upstream's guide uses. Its `hf_datasets` command pairs them with a tokenizer of
      Llama 3, and from 3.8.0 on takes the file names for revisions, so it can't fetch them. Here the tokenizer
      and the configuration come from a copy of Llama 3.1 that needs no token.
    run: |
      {{ hf }} SanctumAI/Meta-Llama-3.1-8B-Instruct-GGUF meta-llama-3.1-8b-instruct.f16.gguf --local-dir hf
      {{ hf }} NousResearch/Meta-Llama-3.1-8B-Instruct config.json tokenizer.json tokenizer_config.json --local-dir hf
    outputs: [hf]
    timeout: 12h
    rehearse:
      files: &blank-gguf [../shared/llama/blank_llama.py, ../shared/llama/import_llama.py, ../shared/llama/rope_scaling.py]
      run: |
        python blank_llama.py hf --size=8b --layers={{ layers }}
        python import_llama.py hf {{ weights }}
        rm hf/*.safetensors
      gpu_memory_left_out: "{{ left_out }}"
      note: &blank-8b >-
        Blank weights of 8B's true widths, with {{ layers }} layers of its 32, and a tokenizer whose words are numbers.

  - id: link
    stage: download
    when: {model: own-safetensors}
    title: Point to your model
    text: The later steps find it as `hf`. Nothing is written there.
    needs: {env: MODEL_DIR}
    inputs: [$MODEL_DIR]
    run: |
      folder=$(realpath -e "$MODEL_DIR")
      ln -s "$folder" hf
    rehearse:
      files: ../shared/llama/blank_llama.py
      run: |
        python blank_llama.py yours --size=8b --layers={{ layers }}
        ln -s yours hf
      note: *blank-8b

  - id: link
    stage: download
    when: {model: own-gguf}
    title: Point to your model
    text: The later steps find it as `model.gguf`, and its tokenizer in `hf`. Nothing is written to either.
    needs: {env: [GGUF_FILE, TOKENIZER_DIR]}
    inputs: [$GGUF_FILE]
    run: |
      file=$(realpath -e "$GGUF_FILE")
      folder=$(realpath -e "$TOKENIZER_DIR")
      ln -s "$file" model.gguf
      ln -s "$folder" hf
    rehearse:
      files: *blank-gguf
      run: |
        python blank_llama.py yours --size=8b --layers={{ layers }}
        python import_llama.py yours yours/llama.gguf
        rm yours/*.safetensors yours/config.json
        ln -s yours/llama.gguf model.gguf
        ln -s yours hf
      note: *blank-8b

  - use: llama-miniature
    when: {model: miniature}
  - use: llama-weights

  - id: import
    stage: export
    when: {model: quantised}
    title: Import the weights
    text: |
      This is sharktank's own importer for models quantised with Quark. It reads a single file, so the script shows
      it the shards as one. Unlike the importer for float16, it keeps what it converts in memory.
    files: import_quark.py
    run: |
      python import_quark.py hf model.irpa --package={{ sharktank }} \
        --model-base={{ model_base }} \
        --quantizer-dtype={{ fp8 }} \
        --weight-dtype-override=float16
    outputs: [model.irpa]
    timeout: 4h
    rehearse: {needs: {memory: 12GB, disk: 12GB}}

  - id: begin
    stage: export
    when: {model: copy}
    optional: true
    title: Check the tokenizer
    text: |
      Llama 3.1 expects `<|begin_of_text|>`, token 128000, before every prompt, and the server leaves that to the
      tokenizer. Some copies of it add none. If this prints another first token, start your prompts with it yourself.
    run: |
      python - <<'EOF'
      from tokenizers import Tokenizer
      print("Tokens:", *Tokenizer.from_file("hf/tokenizer.json").encode("Hello").ids)
      EOF
    expect: {matches: '^Tokens: 128000 \d+$'}

  - id: toy
    stage: export
    when: {model: toy}
    title: Write the toy
    text: Its weights are random, from a fixed seed.
    run: python -m {{ sharktank }}.models.llama.toy_llama -o model.irpa
    outputs: [model.irpa]

  - use: llama-build

  - use: see-gpu

  - id: reference
    stage: run
    when: {model: toy}
    title: Write a tokenizer, and work out the right answer
    text: The script runs the toy in transformers, with no part of IREE, and gives it a tokenizer.
    files: toy_reference.py
    run: python toy_reference.py hf {{ prompt }} --tokens=5 --package={{ sharktank }}
    expect: {contains: "transformers answers: {{ answer }}"}

  - use: llama-serve
  - use: llama-ask
  - use: llama-client
  - use: llama-limits
  - use: llama-reference
  - use: llama-miniature-reference
    when: {model: miniature}
  - use: llama-compare

  - id: speed
    stage: run
    when: [{model: [compared, toy]}, {target: amd}]
    unless: {release: llama-early}
    optional: true
    title: Time the server
    text: |
      One request at a time, with a prompt of a few tokens. The rate is that of a whole request for 16 tokens. For
      a load of many requests, see `python -m shortfin_apps.llm.benchmark_client --help`.
    files: [time_server.py, ../shared/llama/compare.py]
    run: python time_server.py hf/tokenizer.json "http://127.0.0.1:${PORT:-8000}"
    measure:
      seconds_to_first_token: {matches: 'Seconds to the first token: ([\d.]+)', unit: s, better: lower}
      tokens_per_second: {matches: 'Tokens a second: ([\d.]+)', unit: tokens/s, better: higher}
    on_mock: {skip: true}

  - id: stop
    stage: run
    title: Stop the server
    text: A server that is stuck in a request ignores the first signal, so this follows it with a second.
    stop: server

  - id: unscaled
    stage: run
    when: {model: miniature}
    optional: true
    title: Build a wrong model too
    text: This is sharktank's export as it comes, which leaves the scaling out. The last steps see it rejected.
    run: |
      python -m {{ sharktank }}.examples.export_paged_llm_v1 \
        --gguf-file={{ weights }} \
        {{ export_flags | lines }} \
        --output-mlir=unscaled.mlir \
        --output-config=unscaled.json
      iree-compile unscaled.mlir \
        --iree-hal-target-device={{ iree_device }} \
        {{ (target_flags + llm_flags + compile_flags) | lines }} \
        -o unscaled.vmfb
    outputs: [unscaled.mlir, unscaled.json, unscaled.vmfb]

  - id: unscaled-server
    stage: run
    when: {model: miniature}
    optional: true
    title: Serve the wrong model
    text: Where a flag is given twice, the later one counts.
    serve: |
      {{ llm_server | lines }} \
        --model_config=unscaled.json --vmfb=unscaled.vmfb \
        --host=127.0.0.1 --port="${PORT:-8000}"
    ready: {http: "http://127.0.0.1:${PORT:-8000}/health", give_up: Application startup failed}

  - id: control
    stage: run
    when: {model: miniature}
    optional: true
    title: See it rejected
    text: It answers every prompt, with no error. The same comparison must refuse its answer to the long one.
    run: python compare.py reference.json "http://127.0.0.1:${PORT:-8000}" || echo "Rejected, as it should be."
    expect:
      matches: ['^wrong answer to a prompt of 1001 words', '^[0-2] of 3 answers equal', '^Rejected, as it should be']

  - {id: stop-unscaled, stage: run, when: {model: miniature}, optional: true, title: Stop that server, stop: unscaled-server}
