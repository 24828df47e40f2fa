# The right answers of llama-miniature.yaml's model. It has no `outputs`, so that it is computed anew in each run.
format: 1
steps:
  # A plan in two parts works them out in the first, which has PyTorch.
  - &reference
    id: reference
    stage: compile
    unless: {model: compared}
    title: Work out the right answers
    text: |
      transformers answers three prompts in float32, with no part of the SHARK stack and no cache. The first
      stays in the cache's first page of 32 tokens, and the second crosses into the next. The third has 1,001
      tokens: without RoPE scaling the model answers that one differently, from its first token on.

      The compiled model works in float16, where each rounding changes a value by up to 2⁻¹¹ of itself, and
      there are about 32 roundings between a token and its logits. So a logit may be off by 32 × 2⁻¹¹ of the
      largest one. The script fails unless the best token leads by twice that at every step: rounding is then
      no excuse for another token.
    files: ../scripts/reference_logits.py
    run: |
      short=$(seq -s ' ' 150 153)
      crossing=$(seq -s ' ' 71 96)
      quarter=$(seq -s ' ' 1 250)
      python reference_logits.py hf reference.json --tokens=12 \
        --prompt "$short" \
        --prompt "$crossing" \
        --prompt "$quarter $quarter $quarter $quarter 37"

  - {<<: *reference, stage: run, when: {model: compared}, unless: [], optional: true, on_mock: {skip: true}}
