# States what a server can take, and on a GPU drives it there. Takes its `address`, and the cache's `pages`.
format: 1
steps:
  - &limits
    id: limits
    unless: [{model: toy}, {release: [llama-early, tensor-parallel]}]
    title: Know the server's limits
    text: |
      The server has `/generate` and `/health`, and no OpenAI API. It does not stream or sample: it ignores
      `stream`, `temperature`, `top_k` and `top_p`, and always takes the likeliest token.

      - **The cache** has {{ pages }} pages of 32 tokens: {{ pages | int * 32 }} tokens for all prompts and answers together.
        Past that the server replies 503, `KVCACHE_PAGES_FULL`. For more, export with `--device-block-count=N`. For
        8B in float16 a page takes 4.2 MB, and reading a page of a prompt about 13 MB more.
      - **It loses pages.** Most answers that run on into a new page cost the cache a page, until the server is
        restarted. A request that then finds too few gets HTTP 200 with no answer in it, and the log says
        `CacheAllocationFailure`. An answer needs 8 free pages to run on, so with {{ pages }} pages that can be after
        {{ pages | int - 8 }} requests.
      - **The context** is one page less than `max_seq_len` in `config.json`: 131,040 tokens for Llama 3.1. The
        server does not check that, so a cache that is larger than the context lets a longer request through.
      - **Requests at once** are as many as the export's `--bs-decode`. To more it replies 503, `QUEUE_FULL`.

  - <<: *limits
    when: {release: tensor-parallel}
    unless: []
    text: |
      The server has `/generate` and `/health`, and no OpenAI API. It holds four requests at once, and replies 503,
      `QUEUE_FULL`, to more.

      Its cache has {{ pages }} pages of 32 tokens: {{ pages | int * 32 }} tokens for all prompts and answers together.
      This release does not refuse a request that won't fit: it never replies. So keep within that yourself. For
      more, export with `--device-block-count=N`.

      **Send one prompt in a request.** The server pads a list of prompts to the longest, and takes the padding for text.

  - <<: *limits
    when: {release: llama-early}
    unless: []
    text: |
      The server has `/generate` and `/health`, and no OpenAI API. It always takes the likeliest token.

      It reads one prompt at a time, and has room for 8,160 tokens, for all prompts and answers together. This
      release refuses nothing, so keep within that yourself.

  - &strain
    id: strain
    stage: run
    when: {target: amd}
    unless: {release: tensor-parallel}
    optional: true
    title: Drive the server to its limits
    text: |
      The script reads the limits from `config.json`. It sends the longest prompt, less 8 pages of the cache, and
      then a full batch with as long a prompt as fits beside the others. That is when the server takes the most GPU
      memory. Where the release refuses a request too many or too long, it checks the refusal's code.
    files: ../llama/limits.py
    run: python limits.py config.json "{{ address }}" {{ llm_limits }}
    expect: {contains: The server holds at its limits}

  - <<: *strain
    when: {target: amd, release: tensor-parallel}
    unless: []
    files: [../llama/limits.py, ../llama/limits_singly.py]
    run: python limits_singly.py config.json "{{ address }}" {{ llm_limits }}
