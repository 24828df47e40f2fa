format: 1
title: Serve Llama on several devices
text: |
  Split Llama 3.1 70B or 405B over several GPUs of one machine, and serve it with shortfin.

  The release decides how the model is split.

  | release | split | each device holds |
  | --- | --- | --- |
  | 3.8.0 and later | pipeline parallelism | a run of whole layers; a token passes through the devices in turn |
  | 3.6.0 | tensor parallelism | a slice of every layer; the devices work on a token together |

  From 3.7.0 on, the exporter refuses tensor parallelism with an `AssertionError`. Upstream's guide to 3.8.0
  does not describe pipeline parallelism, so those steps follow its exporter's source. Its
  [benchmarks at 3.6.0](https://github.com/nod-ai/shark-ai/blob/v3.6.0/sharktank/tests/models/llama/benchmark_amdgpu_test.py)
  of 70B and 405B on eight GPUs are marked as expected to fail when run, so try pipeline parallelism first.

  A model that fits on one GPU needs neither: [serve it there](llama.md), and
  [add replicas](llama-replicas.md) for more requests. To try every step first, choose "Try it on any CPU".
  There the two devices are two queues of one processor, which tries the split and no link between GPUs.

environment: clean
secrets: [HF_TOKEN]
ports: [PORT]

vars:
  export:
    - python export_llama.py --package={{ sharktank }} --scaling-from=hf/config.json
    - --bs-prefill=1 --bs-decode=4
    - --output-mlir=model.mlir --output-config=config.json
  scaling: factor 8, from a context of 8192 tokens
  # A blank checkpoint needs a layer for each stage of a pipeline.
  layers: "{{ devices }}"

options:
  release: {shared: releases}

  # The needs of full-size models are worked out from their parameter counts. None was measured.
  model:
    title: Model
    values:
      llama-3.1-70b:
        title: Llama 3.1 70B Instruct
        text: &gated >-
          Meta's repository is gated: accept the licence on its Hugging Face page, then set `HF_TOKEN` to an
          access token of that account.
        tags: [hub, safetensors]
        vars: {repository: meta-llama/Llama-3.1-70B-Instruct, size: 70b}
        needs:
          download: {download: 141GB, disk: 142GB, env: HF_TOKEN}
          export: {memory: 16GB, disk: 142GB}
        facts: &facts {Size: 70B, Precision: float16, Licence: Llama 3.1 Community}

      llama-3.1-405b:
        title: Llama 3.1 405B Instruct
        text: *gated
        tags: [hub, safetensors]
        vars: {repository: meta-llama/Llama-3.1-405B-Instruct, size: 405b}
        needs:
          download: {download: 812GB, disk: 813GB, env: HF_TOKEN}
          export: {memory: 32GB, disk: 813GB}
        facts: {<<: *facts, Size: 405B}

      miniature:
        title: Seeded miniature
        text: Two layers with Llama 3.1's head size, grouped-query attention and RoPE scaling. It needs no download.
        tags: [compared, safetensors]
        stands_for: [llama-3.1-70b, llama-3.1-405b]
        facts: {Size: 3.4M, Precision: float16}

      llama-70b-twin:
        title: Shape twin of 70B
        text: &twin >-
          A few layers with the full-size model's dimensions and blank weights. Some compiler failures come
          only with real dimensions, and this finds them with no download. It is never served.
        tags: [twin, safetensors]
        stands_for: llama-3.1-70b
        shape_twin: true
        vars: {size: 70b}

      llama-405b-twin:
        title: Shape twin of 405B
        text: *twin
        tags: [twin, safetensors]
        stands_for: llama-3.1-405b
        shape_twin: true
        vars: {size: 405b}

  target: {shared: targets}

  # Tensor parallelism deals out Llama 3.1's eight key heads, so the number must divide eight.
  devices:
    title: Devices
    values:
      "2": {vars: {device_ids: [0, 1]}}
      "8": {vars: {device_ids: [0, 1, 2, 3, 4, 5, 6, 7]}}

selections:
  - of: {release: pipeline-parallel, model: llama-3.1-70b, target: instinct, devices: "2"}
    needs: &70b-on-2 {run: {gpus: 2, gpu_memory: 90GB}}
  - of: {release: pipeline-parallel, model: llama-3.1-70b, target: instinct, devices: "8"}
    needs: &70b-on-8 {run: {gpus: 8, gpu_memory: 32GB}}
  - of: {release: pipeline-parallel, model: llama-3.1-405b, target: instinct, devices: "8"}
    needs: &405b-on-8 {run: {gpus: 8, gpu_memory: 128GB}}
  - of: {release: tensor-parallel, model: llama-3.1-70b, target: instinct, devices: "2"}
    vars: {layers: 1}
    needs: *70b-on-2
  - of: {release: tensor-parallel, model: llama-3.1-70b, target: instinct, devices: "8"}
    # Sharding writes the embedding out for each device. Whole and blank, it would take 17 GB, or 34 GB for 405B.
    vars: &slice {layers: 1, vocabulary: 8016}
    needs: *70b-on-8
  - of: {release: tensor-parallel, model: llama-3.1-405b, target: instinct, devices: "8"}
    vars: *slice
    needs: *405b-on-8
  # Stand-ins. A twin has the steps of a rehearsal above, so one build serves both.
  - of: {release: [pipeline-parallel, tensor-parallel], model: miniature, target: cpu, devices: "2"}
  - of: {release: [pipeline-parallel, tensor-parallel], model: miniature, target: instinct, devices: "2"}
    needs: {run: {gpus: 2, gpu_memory: 1GB}}
  - of: {release: pipeline-parallel, model: llama-70b-twin, target: instinct, devices: "2"}
  - of: {release: pipeline-parallel, model: llama-405b-twin, target: instinct, devices: "8"}
  - of: {release: tensor-parallel, model: twin, target: instinct, devices: "8"}
    vars: *slice

steps:
  - use: install
  - use: llama-miniature
    when: {model: miniature}
  - use: llama-weights

  - <<: &shard
      id: shard
      stage: export
      title: Shard the weights
      text: |
        This writes one file for each device, and a small one, `model.irpa`, that describes them. It takes
        about 1.5 times the weights' size in memory.
      run: |
        mkdir shards
        python -m {{ sharktank }}.examples.sharding.shard_llm_dataset \
          --gguf-file=model.gguf \
          --tensor-parallelism-size={{ devices }} \
          --output-irpa-file=shards/model.irpa
      outputs: [shards]
      timeout: 8h
    when: {release: tensor-parallel, model: llama-3.1-70b}
    needs: {memory: 240GB, disk: 157GB}
    rehearse: {needs: &one-layer {memory: 16GB, disk: 9GB}}
  - <<: *shard
    when: {release: tensor-parallel, model: llama-3.1-405b}
    needs: {memory: 1280GB, disk: 843GB}
    rehearse: {needs: *one-layer}
  - <<: *shard
    when: {release: tensor-parallel, model: twin}
    needs: *one-layer
  - <<: *shard
    when: {release: tensor-parallel, model: miniature}

  - <<: &export
      id: export
      stage: export
      title: Export to MLIR
      files: [../shared/llama/export_llama.py, ../shared/llama/rope_scaling.py]
      outputs: [model.mlir, config.json]
      expect: {contains: "RoPE scaling: {{ scaling }}"}
      timeout: 12h
    when: {release: tensor-parallel}
    text: |
      The script runs sharktank's export with the RoPE scaling of the model's own configuration, which no flag
      switches on. Give the number of devices again. Upstream's guide leaves it out here, and the export then
      stops with `Tensor parallelism size mismatch`.
    run: |
      {{ export | lines }} \
        --irpa-file=shards/model.irpa \
        --tensor-parallelism-size={{ devices }} \
        --use-attention-mask
  - <<: *export
    when: {release: pipeline-parallel}
    text: |
      The script runs sharktank's export with the RoPE scaling of the model's own configuration, which no flag
      switches on. The export gives each layer to a device. The weights stay in one file.
    run: |
      {{ export | lines }} \
        --gguf-file=model.gguf \
        --pipeline-parallelism-size={{ devices }}

  - id: split
    stage: export
    title: Check the split
    text: The server's settings list a share of the cache for each device. A model that was not split has one.
    run: |
      python - <<'EOF'
      import json
      cache = json.load(open("config.json"))["paged_kv_cache"]
      print("Split over", len(cache["paged_kv_block_size_elements_per_device"]), "devices")
      EOF
    expect: {contains: "Split over {{ devices }} devices"}

  - id: compile
    stage: compile
    when: {release: tensor-parallel}
    title: Compile
    text: |
      Name each device; none has to be present. The last flag lets the compiler search longer for the device
      of each tensor, as upstream's own tests do for 70B and 405B. Don't add `--iree-opt-level=O3` and the
      stream flags of those tests: with them the miniature fails with `partition set out of order`.
    run: |
      iree-compile model.mlir \
        {% for id in device_ids %}
        '--iree-hal-target-device={{ iree_device }}[{{ id }}]' \
        {% endfor %}
        {{ target_flags | lines }} \
        --iree-stream-affinity-solver-max-iterations=1024 \
        -o model.vmfb
    outputs: [model.vmfb]
    timeout: 12h

  - id: compile
    stage: compile
    when: {release: pipeline-parallel}
    title: Compile
    text: |
      Name each device; none has to be present. The last flag lets the compiler search longer for the device
      of each tensor, as upstream's own tests do for 70B and 405B.
    run: |
      iree-compile model.mlir \
        {% for id in device_ids %}
        '--iree-hal-target-device={{ iree_device }}[{{ id }}]' \
        {% endfor %}
        {{ (target_flags + llm_flags) | lines }} \
        --iree-stream-affinity-solver-max-iterations=1024 \
        -o model.vmfb
    outputs: [model.vmfb]
    timeout: 4h

  - use: load
  - use: llama-miniature-reference
    when: {model: miniature}
  - use: see-gpu

  - id: queues
    stage: run
    when: {target: cpu}
    title: Make two devices of the CPU
    text: shortfin makes one device for each NUMA node in this list, and a node may be named twice.
    run: export SHORTFIN_HOSTCPU_TOPOLOGY_NODES=0,0

  - id: server
    stage: run
    when: {release: pipeline-parallel}
    unless: {model: twin}
    title: Start the server
    text: &server |
      The server has no authentication, and without `--host` it listens on every interface. Set `PORT` if
      8000 is taken. `--device_ids` lists the GPUs, as many as the model was compiled for; on the CPU it is
      ignored. Give it whole cards: shortfin opens a GPU by its UUID, which the partitions of one card can share.

      The model is exported for 131,040 tokens, but the server counts only its cache: 512 pages of 32 tokens,
      or 16,384 tokens for all requests together. Past that it answers 503 `KVCACHE_PAGES_FULL`; for more, add
      `--device-block-count` to the export. It holds four requests at once, and answers a fifth with 503
      `QUEUE_FULL`.

      With too few devices the server fails to start, with ``HAL device `__device_1` not found``.
    serve: |
      python -m shortfin_apps.llm.server \
        --host=127.0.0.1 --port="${PORT:-8000}" \
        --device={{ serve_device }} --device_ids {{ device_ids }} \
        --tokenizer_json=hf/tokenizer.json \
        --model_config=config.json \
        --vmfb=model.vmfb \
        --parameters model.gguf
    ready: &ready {http: "http://127.0.0.1:${PORT:-8000}/health", give_up: Application startup failed}
    timeout: 1h

  - id: server
    stage: run
    when: {release: tensor-parallel}
    unless: {model: twin}
    title: Start the server
    text: *server
    serve: |
      python -m shortfin_apps.llm.server \
        --host=127.0.0.1 --port="${PORT:-8000}" \
        --device={{ serve_device }} --device_ids {{ device_ids }} \
        --tokenizer_json=hf/tokenizer.json \
        --model_config=config.json \
        --vmfb=model.vmfb \
        --parameters shards/model.irpa shards/model.rank*.irpa
    ready: *ready
    timeout: 1h

  - id: ask
    stage: run
    when: {model: hub}
    title: Ask a question
    text: |
      The server applies no chat template, so the prompt is written as the model was trained to see it. The
      reply is JSON, with the text at `responses[0].responses[0].text`.
    run: |
      curl -fsS "http://127.0.0.1:${PORT:-8000}/generate" \
        -H 'Content-Type: application/json' \
        -d '{
          "text": "<|start_header_id|>user<|end_header_id|>\n\nName the capital of the United States.<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
          "sampling_params": {"max_completion_tokens": 24}
        }'
    expect:
      json: {path: "responses[0].responses[0].text", contains: Washington, not_degenerate: true}
    rehearse:
      expect: {json: {path: "responses[0].responses[0].text", contains: "!"}}
      note: Blank weights know no capital, and answer `!`

  - use: llama-compare

  - id: stop
    stage: run
    unless: {model: twin}
    title: Stop the server
    text: A server that is stuck in a request ignores the first signal, so this follows it with a second.
    stop: server
