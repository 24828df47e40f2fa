# The reader's first answer. Takes the server's `address`, and the model's `prompt` and `answer`.
format: 1
steps:
  - &ask
    id: ask
    stage: run
    when: {model: compared}
    title: Ask a question
    text: |
      The server applies no chat template, so the prompt is written as the model was trained to see it. The
      reply is JSON, with the text at `responses[0].responses[0].text`.
    run: |
      curl -fsS "{{ address }}/generate" \
        -H 'Content-Type: application/json' \
        -d '{
          "text": "{{ prompt }}",
          "sampling_params": {"max_completion_tokens": 24}
        }'
    expect:
      json: {path: &text "responses[0].responses[0].text", contains: "{{ answer }}", not_degenerate: true}
    on_mock:
      expect: {json: {path: *text}}

  # A full-size model is rehearsed on blank weights.
  - <<: *ask
    when: []
    unless: [{model: [compared, toy]}, {release: llama-early}]
    rehearse:
      expect: {json: {path: *text, equals: "!"}}
      note: &blank-answer Blank weights know no capital. They are made to answer with one token and stop.

  - <<: *ask
    when: {release: llama-early}
    text: This release replies with plain text, after `data:`.
    expect: {matches: "^data: .*{{ answer }}", not_degenerate: true}
    rehearse:
      expect: {matches: "^data: !"}
      note: *blank-answer
    on_mock:
      expect: {matches: '^data: \S'}

  - <<: *ask
    when: {model: toy}
    title: Ask for the next tokens
    text: |
      The reply should start with the tokens that transformers gave.

      Keep `--block-seq-stride=32` in the export. On a processor with AVX-512, IREE's attention reads the keys
      32 at a time, and with pages of 16 tokens the toy answers `37 250 193`, with no error. If you need such
      pages, export with `--attention-kernel=decomposed`. Upstream
      [tracks differences](https://github.com/nod-ai/amd-shark-ai/issues/1758) between IREE and PyTorch on its
      toy models.
    expect:
      json: {path: *text, matches: '\A{{ answer }}\b'}
    on_mock:
      expect: {json: {path: *text, matches: '\A\d+( \d+){23}\Z'}}
