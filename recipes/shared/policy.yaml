# What a release must show before it ships with its guide. `guidegen checklist` judges the evidence by it.
format: 1
max_age: 30d

# PyTorch is no part of a release, and labs often keep its CPU build in a folder of their own.
local_wheels: [torch]

require:
  # The models that the guide leads with, on the hardware that they are meant for.
  - level: full-size
    when:
      - {recipe: llama, model: [llama-3.1-8b, llama-3.1-70b, llama-3.1-405b-mxfp4], target: [instinct, mxfp4]}
      - {recipe: llama, release: llama-early}
      - {recipe: [llama-multi-device, llama-replicas], target: instinct}
      - {recipe: [sdxl, flux], build: prebuilt}

  # Every plan that builds a full-size model, through its compile, on any host.
  - level: rehearsed
    unless: {build: prebuilt}

  # What a reader with no AMD GPU can follow.
  - level: passed
    when:
      - {model: [toy, smollm2-135m, smollm2-1.7b, miniature], target: cpu}
      - {recipe: llama-cuda, model: miniature}

  # The toy is what `bisect` uses.
  - level: compiled
    when: {model: toy}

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
