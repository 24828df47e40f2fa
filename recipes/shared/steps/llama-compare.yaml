# Asks the server on $PORT the prompts of llama-reference.yaml.
format: 1
steps:
  - id: compare
    stage: run
    when: {model: compared}
    optional: true
    title: Compare with transformers
    text: |
      A miscompiled model still answers with HTTP 200, and often with fluent text. So each served answer must
      equal that of transformers, letter for letter.
    files: ../llama/compare.py
    run: python compare.py reference.json "http://127.0.0.1:${PORT:-8000}"
    expect: {contains: 3 of 3 answers equal the reference}
    on_mock: {skip: true}
