# From a Hugging Face checkpoint to model.gguf, by the model's tags. Takes `repository`; for the rehearsal of a
# full-size model, also what llama-models.yaml says of its blank.
format: 1
steps:
  - <<: &download
      id: download
      stage: download
      title: Download the model
      text: This fetches the weights, their configuration and the tokenizer, and nothing else.
      run: |
        hf download {{ repository }} \
          --include config.json '*.safetensors' 'tokenizer*.json' \
          --local-dir hf
      outputs: [hf]
      timeout: 12h
    when: {model: hub}
    rehearse:
      files: ../llama/blank_llama.py
      run: >-
        python blank_llama.py hf --size={{ size }} --layers={{ layers }}
        --numbers={{ numbers }} --vocabulary={{ vocabulary }}
      gpu_memory_left_out: "{{ left_out }}"
      note: >-
        Blank weights of the true widths, in {{ numbers }}, with {{ layers }} layers of the model's {{ depth }}, and a
        tokenizer whose words are numbers. {{ blank_remark }}

  # A stand-in is run for real, so it has the same two steps without `rehearse`.
  - <<: *download
    when: {model: small-hub}

  - <<: &import
      id: import
      stage: export
      title: Import the weights
      text: |
        sharktank and shortfin read weights from one file. The script gathers the checkpoint's shards into a GGUF
        file in float16. It holds a few rows at a time, so it needs little memory, whatever the model's size.
      files: [../llama/import_llama.py, ../llama/rope_scaling.py]
      run: python import_llama.py hf model.gguf
      outputs: [model.gguf]
      timeout: 8h
    when: {model: hub}
    unless: {model: quantised}
    # Blank weights stay holes.
    rehearse: {needs: {disk: 1GB}}

  - <<: *import
    when: {model: safetensors}
    unless: {model: hub}
