# What a release must show before it ships with its guide. `guidegen checklist` judges the evidence by it.
format: 1
max_age: 30d

# PyTorch is no part of a release, and labs often keep its CPU build in a folder of their own.
local_wheels: [torch]

require:
  # The models that the guide leads with, built from source, on the hardware that they are meant for.
  - level: full-size
    when:
      - {recipe: llama, model: [llama-3.1-8b, llama-3.1-70b], target: gfx942}
      - {recipe: llama, release: llama-early}
      - {recipe: llama-multi-device, model: llama-3.1-70b, target: gfx942, devices: "2"}
      - {recipe: [sdxl, flux], model: [sdxl-base-1.0, flux.1-dev], build: source, target: gfx942}

  # The stand-ins on that hardware.
  - level: passed
    when: {model: [toy, smollm2-135m, miniature], target: gfx942}
    note: >-
      Someone who lends such a GPU can start with ./bootstrap -s gpu, which runs stand-ins and needs no token.
      For all of them it needs two GPUs, HAProxy and more than its ten minutes.

  # Every plan that builds a full-size model, or is for an AMD GPU: that one to its end, on the mock.
  - level: rehearsed
    unless: {build: prebuilt}

  # Prebuilt files can't be generated, so no rehearsal gets past their download.
  - level: audited
    when: {build: prebuilt}

  # What a reader with no AMD GPU can follow.
  - level: passed
    when:
      - {model: [toy, smollm2-135m, smollm2-1.7b, miniature], target: cpu}
      - {recipe: llama-cuda, model: miniature}

retired:
  - release: 3.6.0
    reason: The guide keeps 3.6.0 for tensor parallelism alone. Every other flow goes from 3.1.0 to 3.8.0.

manual:
  - id: accept-licence
    title: With a new Hugging Face account, accept each gated model's licence as the guide says, and download it

  - id: look-at-images
    title: Look at an image from each full-size model, and see that it shows what the prompt asked for
    when: {recipe: [sdxl, flux]}

  - id: deploy-manifests
    title: Deploy the manifests on a Kubernetes cluster, and get an answer through the load balancer
    when: {recipe: llama-replicas}

  - id: published-wheels
    title: On a clean machine, follow the guide from its first page with the published wheels
    published_only: true
