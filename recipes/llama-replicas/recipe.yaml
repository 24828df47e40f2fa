format: 1
title: Serve Llama replicas
text: |
  Run two copies of the Llama server, each on its own GPU, behind one address. That serves more requests at
  once, and goes on serving when a copy stops. With no GPU, [try it on any CPU](llama-replicas.md?model=smollm2-135m).

  <details><summary>Kubernetes and SGLang</summary>

  For a model that is too large for one GPU, see [several devices](llama-multi-device.md) instead.
  For a GPU, the steps also write manifests for Kubernetes.

  Upstream also [drives replicas from SGLang](https://github.com/nod-ai/shark-ai/blob/v3.8.0/docs/shortfin/llm/user/shortfin_with_sglang_frontend_language.md).
  That client is not run here, and its streaming can't work: these servers don't stream.

  </details>

environment: clean
secrets: [HF_TOKEN]
ports: [PORT, FIRST_PORT, SECOND_PORT]

vars:
  address: http://127.0.0.1:${FIRST_PORT:-8001}
  device_ids: [0]
  pod_pins: '{% for pin in pins if "shortfin" in pin or "iree-base-compiler" in pin %}{{ pin }} {% endfor %}'

options:
  release: {shared: releases}
  model: {shared: llama-models}
  target: {shared: targets}

selections:
  - of: {release: replicas, model: llama-3.1-8b, target: instinct}
    needs: {run: {gpus: 2, gpu_memory: 27GB}}
  - of: {release: replicas, model: smollm2-135m, target: cpu}
  - of: {release: replicas, model: smollm2-135m, target: instinct}
    needs: {run: {gpus: 2, gpu_memory: 3GB}}

steps:
  - use: install
  - use: llama-weights
  - use: llama-build
  - use: see-gpu

  - id: first
    stage: run
    title: Start the first replica
    text: |
      Both replicas read the same files. `HIP_VISIBLE_DEVICES` shows each one GPU, which it then knows as
      device 0; on the CPU both settings are ignored. `--device_ids 1` would not do for the second replica:
      shortfin opens a GPU by its UUID, which the partitions of one card can share, and both would land on
      the first. To use other GPUs, name two in `ROCR_VISIBLE_DEVICES`.
    needs: {commands: haproxy}
    serve: |
      HIP_VISIBLE_DEVICES=0 {{ llm_server | lines }} \
        --host=127.0.0.1 --port="${FIRST_PORT:-8001}"
    ready: {http: "http://127.0.0.1:${FIRST_PORT:-8001}/health", give_up: Application startup failed}
    timeout: 30m

  - use: llama-ask

  - id: second
    stage: run
    title: Start the second replica
    serve: |
      HIP_VISIBLE_DEVICES=1 {{ llm_server | lines }} \
        --host=127.0.0.1 --port="${SECOND_PORT:-8002}"
    ready: {http: "http://127.0.0.1:${SECOND_PORT:-8002}/health", give_up: Application startup failed}
    timeout: 30m

  - id: slots
    stage: run
    title: Count a replica's slots
    text: |
      A replica holds as many requests as the export's `--bs-decode`, and answers any more with 503
      `QUEUE_FULL`. The balancer needs that number, to make the rest wait.
    run: |
      SLOTS=$(python -c 'import json; print(max(json.load(open("config.json"))["decode_batch_sizes"]))')
      export SLOTS
      echo "Slots in each replica: $SLOTS"
    expect: {matches: 'Slots in each replica: [1-9]'}

  - id: balancer
    stage: run
    title: Start the load balancer
    text: HAProxy gives requests to the replicas in turn, and names the one that answered in a header.
    files: haproxy.cfg
    serve: haproxy -db -f haproxy.cfg
    ready: {http: "http://127.0.0.1:${PORT:-8000}/health"}
    timeout: 30s

  # Each question comes twice, since only a model that is too large to download is rehearsed.
  - &ask
    id: ask-both
    stage: run
    when: {model: small-hub}
    title: Ask the balancer twice
    text: Each line shows a replica and its reply. Both replicas should appear, with the right answer.
    run: &ask-twice |
      for _ in 1 2; do
        curl -fsS -i "http://127.0.0.1:${PORT:-8000}/generate" \
          -H 'Content-Type: application/json' \
          -d '{
            "text": "{{ prompt }}",
            "sampling_params": {"max_completion_tokens": 24}
          }' | tr -d '\r' | grep -e '^x-replica' -e '^{' | paste -s -d ' '
      done
    expect:
      matches:
        - '^x-replica: first [^\n]*{{ answer }}'
        - '^x-replica: second [^\n]*{{ answer }}'
      not_degenerate: true
    on_mock:
      expect: {matches: ['^x-replica: first [^\n]*"text": "', '^x-replica: second [^\n]*"text": "']}
  - <<: *ask
    when: {model: hub}
    rehearse:
      expect: {matches: ['^x-replica: first [^\n]*"text": "!', '^x-replica: second [^\n]*"text": "!']}
      note: Blank weights know no capital, and answer `!`

  - use: llama-client
  - use: llama-limits

  - &crowd
    id: crowd
    stage: run
    when: {model: small-hub}
    optional: true
    title: Ask more than the replicas hold
    text: |
      Twelve requests at once are more than both replicas have slots for. Each must wait its turn and get the
      right answer, which is shown on a line of its own.
    run: |
      rm -f reply-*.json
      curl -f --no-progress-meter --parallel --parallel-immediate -o 'reply-#1.json' \
        "http://127.0.0.1:${PORT:-8000}/generate?request=[1-12]" \
        -H 'Content-Type: application/json' \
        -d '{
          "text": "{{ prompt }}",
          "sampling_params": {"max_completion_tokens": 24}
        }'
      grep -ho '"text".*' reply-*.json
    expect: {matches: '(^"text": [^\n]*{{ answer }}[^\n]*\n){12}'}
    on_mock:
      expect: {matches: '(^"text": "[^\n]*\n){12}'}
  - <<: *crowd
    when: {model: hub}
    rehearse: {expect: {matches: '(^"text": "![^\n]*\n){12}'}}

  - use: llama-reference
  - use: llama-compare

  - id: stop-first
    stage: run
    title: Stop the first replica
    text: The balancer is not told.
    stop: first

  - &ask-again
    id: ask-again
    stage: run
    when: {model: small-hub}
    optional: true
    title: Ask twice more
    text: Now the second replica answers both, and no request fails.
    run: *ask-twice
    expect:
      matches: '(^x-replica: second [^\n]*{{ answer }}[^\n]*\n){2}'
      not_degenerate: true
    on_mock:
      expect: {matches: '(^x-replica: second [^\n]*"text": "[^\n]*\n){2}'}
  - <<: *ask-again
    when: {model: hub}
    rehearse: {expect: {matches: '(^x-replica: second [^\n]*"text": "![^\n]*\n){2}'}}

  - id: compare-again
    stage: run
    when: {model: compared}
    optional: true
    title: Compare with transformers again
    run: python compare.py reference.json "http://127.0.0.1:${PORT:-8000}"
    expect: {contains: 3 of 3 answers equal the reference}
    on_mock: {skip: true}

  - {id: stop-balancer, stage: run, title: Stop the load balancer, stop: balancer}
  - {id: stop-second, stage: run, title: Stop the second replica, stop: second}

  - id: validator
    stage: run
    when: {target: amd}
    optional: true
    title: Install a checker for Kubernetes manifests
    text: It brings Kubernetes' schemas along, so it needs no cluster. It gets an environment of its own.
    run: |
      python3 -m venv validator
      validator/bin/python -m pip install kubernetes-validate==1.37.0
    wheels: kubernetes-validate==1.37.0
    outputs: [validator]

  - id: manifests
    stage: run
    when: {target: amd}
    optional: true
    title: Write the Kubernetes manifests
    text: |
      These manifests are checked against Kubernetes' schema, and have **never been deployed** by this guide.
      Each pod installs the shortfin that this page does, with the two packages that
      its server imports without declaring them, and takes one GPU from AMD's device plugin. The image has ROCm
      6.3, as in upstream's manifests. That version is untested here, and an MI350X or MI355X needs 7.0 or later.

      To use them, copy `hf/tokenizer*.json`, `config.json`, `model.vmfb` and `{{ weights }}` to a volume claim
      named `llama-model` that several nodes can read, and run `kubectl apply -f llama.yaml`. The server has no
      authentication, so the service is reachable inside the cluster only; `kubectl port-forward service/llama
      8000:80` reaches a pod from your machine. Unlike HAProxy, a service has no queue: its clients must
      try again when a busy pod answers 503.
    run: |
      cat > llama.yaml <<'EOF'
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: llama
      spec:
        replicas: 2
        selector:
          matchLabels: {app: llama}
        template:
          metadata:
            labels: {app: llama}
          spec:
            containers:
              - name: shortfin
                image: rocm/dev-ubuntu-22.04:6.3
                workingDir: /model
                command: [bash, -ec]
                args:
                  - |
                    apt-get update && apt-get install -y python3.11-venv
                    python3.11 -m venv /venv
                    /venv/bin/pip install {{ pod_pins | trim }} pandas
                    exec /venv/bin/{{ llm_server }} \
                      --host=0.0.0.0 --port=8000
                ports:
                  - {name: http, containerPort: 8000}
                readinessProbe:
                  httpGet: {path: /health, port: http}
                resources:
                  limits: {amd.com/gpu: 1}
                volumeMounts:
                  - {name: model, mountPath: /model, readOnly: true}
            volumes:
              - name: model
                persistentVolumeClaim: {claimName: llama-model, readOnly: true}
      ---
      apiVersion: v1
      kind: Service
      metadata:
        name: llama
      spec:
        selector: {app: llama}
        ports:
          - {port: 80, targetPort: http}
      EOF

  - id: validate
    stage: run
    when: {target: amd}
    optional: true
    title: Check the manifests
    text: With `--strict`, a misspelt key is an error too.
    run: validator/bin/kubernetes-validate --strict llama.yaml
    expect:
      matches: ['passed for resource deployment/llama', 'passed for resource service/llama']
