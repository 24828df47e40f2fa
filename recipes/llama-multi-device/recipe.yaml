format: 1
title: Serve Llama on several devices
text: |
  Split Llama 3.1 70B or 405B over several GPUs of one machine, and serve it with shortfin. With no GPU,
  [try it on any CPU](llama-multi-device.md?model=miniature).

  <details><summary>How each release splits the model</summary>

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
  [add replicas](llama-replicas.md) for more requests. On the CPU,
  the two devices are two queues of one processor, which tries the split and no link between GPUs.

  </details>

environment: clean
secrets: [HF_TOKEN]
ports: [PORT]

vars:
  export:
    - python export_llama.py --package={{ sharktank }} --scaling-from=hf/config.json
    - --bs-prefill=1 --bs-decode=4
    - --output-mlir=model.mlir --output-config=config.json
  scaling: factor 8, from a context of 8192 tokens
  weights: model.gguf
  # sharktank's default for --device-block-count.
  pages: 512
  # A blank checkpoint needs a layer for each stage of a pipeline.
  layers: "{{ devices }}"
  numbers: bfloat16
  vocabulary: 128256
  blank_remark: ""
  address: http://127.0.0.1:${PORT:-8000}
  server_environment: []
  devices_text: >-
    `--device_ids` lists the GPUs, as many as the model was compiled for. Give it whole cards: shortfin opens a GPU
    by its UUID, which the partitions of one card can share. With too few devices the server fails to start, with
    ``HAL device `__device_1` not found``.
  prompt: >-
    <|start_header_id|>user<|end_header_id|>\n\nName the capital of the United
    States.<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n
  answer: Washington

options:
  release: {shared: releases}

  # The needs of full-size models are estimates, from their parameter counts and their rehearsals.
  model:
    title: Model
    values:
      llama-3.1-70b:
        title: Llama 3.1 70B Instruct
        tags: [hub, safetensors]
        vars: {repository: meta-llama/Llama-3.1-70B-Instruct, size: 70b, depth: 80}
        needs:
          download: {download: 141GB, disk: 142GB, env: HF_TOKEN}
          export: {memory: 16GB, disk: 142GB}
        facts: &facts {Size: 70B, Precision: float16, Licence: Llama 3.1 Community}

      llama-3.1-405b:
        title: Llama 3.1 405B Instruct
        tags: [hub, safetensors]
        vars: {repository: meta-llama/Llama-3.1-405B-Instruct, size: 405b, depth: 126}
        needs:
          download: {download: 812GB, disk: 813GB, env: HF_TOKEN}
          export: {memory: 32GB, disk: 813GB}
        facts: {<<: *facts, Size: 405B}

      miniature:
        title: Seeded miniature
        text: Two layers with Llama 3.1's head size, grouped-query attention and RoPE scaling. It needs no download.
        tags: [compared, safetensors]
        stands_for: [llama-3.1-70b, llama-3.1-405b]
        vars: {prompt: 150 151 152 153, answer: 7 61 238 252}
        facts: {Size: 3.4M, Precision: float16}

  target: {shared: targets}

  # Tensor parallelism deals out Llama 3.1's eight key heads, so the number must divide eight.
  devices:
    title: Devices
    values:
      "2": {vars: {device_ids: [0, 1]}}
      "8": {vars: {device_ids: [0, 1, 2, 3, 4, 5, 6, 7]}}

# `left_out` is the memory, on the fullest device, of what a rehearsal leaves out.
selections:
  - of: {release: pipeline-parallel, model: llama-3.1-70b, target: instinct, devices: "2"}
    vars: {left_out: 69.4GB}
    needs: {run: {gpus: 2, gpu_memory: 90GB}}
  - of: {release: pipeline-parallel, model: llama-3.1-70b, target: instinct, devices: "8"}
    vars: {left_out: 16.1GB}
    needs: {run: {gpus: 8, gpu_memory: 32GB}}
  - of: {release: pipeline-parallel, model: llama-3.1-405b, target: instinct, devices: "8"}
    vars: {left_out: 96.7GB}
    needs: {run: {gpus: 8, gpu_memory: 128GB}}
  # Keep two layers at least: with one, this compiler copies a cache onto itself, which the runtime refuses.
  - of: {release: tensor-parallel, model: llama-3.1-70b, target: instinct, devices: "2"}
    vars: {weights: &shards shards/model.irpa shards/model.rank*.irpa, left_out: 69.4GB}
    needs:
      export: &sharding-70b {memory: 240GB, disk: 299GB}
      run: {gpus: 2, gpu_memory: 100GB}
  # Sharding writes the embedding out for each device. Whole and blank, it would take 17 GB, or 34 GB for 405B.
  # So these leave out most words too: their two tables, and the logits that the first device adds up, which
  # for the longest prompt are 4.2 GB from each device and as much for the sum.
  - of: {release: tensor-parallel, model: llama-3.1-70b, target: instinct, devices: "8"}
    vars:
      <<: &few-words
        weights: *shards
        layers: 2
        vocabulary: 8016
        blank_remark: The vocabulary has 8016 tokens of the 128256.
      left_out: 55.0GB
    needs:
      export: *sharding-70b
      run: {gpus: 8, gpu_memory: 80GB}
  - of: {release: tensor-parallel, model: llama-3.1-405b, target: instinct, devices: "8"}
    vars: {<<: *few-words, left_out: 139.7GB}
    needs:
      export: {memory: 1280GB, disk: 1656GB}
      run: {gpus: 8, gpu_memory: 180GB}
  # Stand-ins.
  - of: {release: pipeline-parallel, model: miniature, target: cpu, devices: "2"}
    vars: &two-queues
      server_environment: ["SHORTFIN_HOSTCPU_TOPOLOGY_NODES=0,0"]
      devices_text: >-
        On the CPU, `--device_ids` is ignored: shortfin makes one device for each NUMA node in the list at the
        top, and a node may be named twice.
  - of: {release: tensor-parallel, model: miniature, target: cpu, devices: "2"}
    vars: {<<: *two-queues, weights: *shards}
  - of: {release: pipeline-parallel, model: miniature, target: instinct, devices: "2"}
    needs: &two-gpus {run: {gpus: 2, gpu_memory: 8GB}}
  - of: {release: tensor-parallel, model: miniature, target: instinct, devices: "2"}
    vars: {weights: *shards}
    needs: *two-gpus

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
    when: {release: tensor-parallel, model: hub}
    rehearse: {needs: {memory: 22GB, disk: 15GB}}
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
    optional: true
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
  - use: see-gpu
  - use: llama-serve
  - use: llama-ask
  - use: llama-client
  - use: llama-limits
  - use: llama-miniature-reference
    when: {model: miniature}
  - use: llama-compare

  - id: stop
    stage: run
    title: Stop the server
    text: A server that is stuck in a request ignores the first signal, so this follows it with a second.
    stop: server
