# It has no `outputs`, so that it is computed anew in each run. llama-compare.yaml reads the result.
format: 1
steps:
  - id: reference
    stage: run
    when: {model: small-hub}
    optional: true
    title: Work out the right answers
    text: transformers answers three prompts from the same checkpoint, with no part of the SHARK stack.
    files: ../llama/reference.py
    run: python reference.py hf reference.json
    on_mock: {skip: true}
