# Servers, and requests to them.
format: 1
rules:
  - kind: model-config-mismatch
    title: The server can't read the model's configuration
    stages: run
    match:
      - Received undefined initialization arguments
      - "KeyError: 'prefill_batch_sizes'"
      - "KeyError: 'max_seq_len'"
      - "KeyError: 'paged_kv_cache'"
    example: "dataclasses_json.undefined.UndefinedParameterError: Received undefined initialization arguments {'hidden_size': 4096}"
    meaning: The configuration file is not of the kind, or the version, that the program expects.
    advice: Check that it is the right file, and that this version of the program wrote it.
    links:
      Unknown keys in dataclasses-json: https://github.com/lidatong/dataclasses-json
    cases:
      - title: it is shortfin's `--model_config`
        when: [shortfin, prefill_batch_sizes, paged_kv_cache]
        meaning: "`--model_config` is Hugging Face's `config.json`, or one that another release's sharktank wrote."
        advice: >-
          Give it the file that the export wrote with `--output-config`, and use the shortfin of sharktank's version.
        links: &serving
          SHARK's guide to serving Llama: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/shortfin/llm/user/llama_serving.md

  - kind: kv-cache-exhausted
    title: The server has no cache pages left
    stages: run
    match:
      - Failed to acquire pages
      - "CacheAllocationFailure: "
    example: "CacheAllocationFailure: Failed to acquire pages even after attempting eviction from LRU leaves"
    meaning: >-
      The requests in flight hold more tokens than the cache has room for, or its pages have leaked: shortfin 3.8.0 and
      3.9.0 lose one with most answers that run into a new page. The request may get HTTP 200 and no answer.
    advice: >-
      If requests like this one worked before, restart the server; a larger cache only delays the leak. Otherwise export
      with a larger `--device-block-count`, or send fewer or shorter requests at a time.
    links: *serving

  - kind: port-in-use
    title: The port is taken
    stages: run
    match:
      - address already in use
      - only one usage of each socket address
      - "] Address in use"
      - port is already allocated
      - "[Errno 10048]"
      - "[WinError 10048]"
    example: "ERROR:    [Errno 98] error while attempting to bind on address ('127.0.0.1', 8000): address already in use"
    meaning: Another process listens there, often an earlier server. Your requests would go to that one.
    advice: Find it with `ss -ltnp` and stop it, or choose another `--port`.
    links:
      ss(8): https://man7.org/linux/man-pages/man8/ss.8.html

  - kind: request-failed
    title: The server answers a request with an error
    stages: run
    role: wrapper
    because_of: [download-not-found, unauthorized, gated-repo, network-failure]
    match:
      - "curl: (22) The requested URL returned error: 500"
      - "curl: (22) The requested URL returned error: 400"
      - "curl: (22) The requested URL returned error: 422"
      # The rules for downloads have these words too. With a local address, or at the stage `run`, they are ours.
      - "returned error: 4"
      - "returned error: 5"
      - "HTTP Error 4"
      - "HTTP Error 5"
      - "ERROR 404: Not Found"
      - "requests.exceptions.HTTPError: * Error: * for url: http://127.0.0.1"
      - "requests.exceptions.HTTPError: * Error: * for url: http://localhost"
      - "requests.exceptions.HTTPError: * Error: * for url: http://0.0.0.0"
      - "httpx.HTTPStatusError: * for url 'http://127.0.0.1"
      - "httpx.HTTPStatusError: * for url 'http://localhost"
      - Exception in ASGI application
      - Fatal error in * invocation
      - Fatal error in image generation
    example: "curl: (22) The requested URL returned error: 500"
    meaning: The server is up, and refused the request or failed on it. The reason is in the server's own log.
    advice: >-
      Explain the server's log. For 404 or 405, check the address's path and the method; for 400 or 422, compare the
      request with the guide's for your release; for 401 or 403, check its credentials. 429 and 503 mean that the
      server is busy or still loading.
    links: &curl
      curl's manual: https://curl.se/docs/manpage.html
    cases:
      - title: a server was fetching AMD's prebuilt files
        when: [sharkpublic.blob, iree/build/net_actions]
        meaning: The server could not download the files that it was to run.
        advice: >-
          AMD has moved these files since 3.9.0. Choose "Export and compile" on the model's page, which needs none of
          them.

  - kind: request-hangs
    title: A request never ends
    stages: run
    role: wrapper
    because_of: [process-crash, killed]
    match:
      - "host='127.0.0.1', port=*): Read timed out"
      - "host='localhost', port=*): Read timed out"
      - "curl: (28)"
    example: "ReadTimeout: HTTPConnectionPool(host='localhost', port=8000): Read timed out. (read timeout=600)"
    meaning: The server did not answer in time. It is slow, out of the GPU's memory, or stuck.
    advice: >-
      Explain the server's own log, and see with `top` and the GPU's monitor whether it still works. If it is stuck,
      restart it. If it is only slow, allow the request more time.
    links: *curl
    cases:
      - title: it is SDXL's server, with one core busy and nothing new in its log
        when: [shortfin_apps.sd, shortfin_apps/sd]
        meaning: >-
          shortfin's SDXL server takes an image for unfinished while it is all zero or holds a NaN, and polls it for
          ever.
        advice: >-
          Waiting won't help: restart the server. Such an image means that the model computed nothing or overflowed, so
          check that the weights and the `.vmfb` files are of one build, for this GPU's architecture.

  - kind: server-unreachable
    title: Nothing answers at the server's address
    stages: run
    role: wrapper
    because_of: [network-failure, process-crash, killed]
    match:
      - "curl: (7) Failed to connect to 127.0.0.1"
      - "curl: (7) Failed to connect to localhost"
      - "curl: (7) Failed to connect to 0.0.0.0"
      - "curl: (52) Empty reply from server"
      - "curl: (56) Recv failure: Connection reset by peer"
      - "host='127.0.0.1', port=*): Max retries exceeded with url"
      - "host='localhost', port=*): Max retries exceeded with url"
      - "host='0.0.0.0', port=*): Max retries exceeded with url"
      - "curl: (18)"
      - "[Errno 111] Connection refused"
      - <urlopen error [Errno 111]
      - ": Connection refused"
      - Remote end closed connection without response
    example: "curl: (7) Failed to connect to 127.0.0.1 port 8000 after 0 ms: Couldn't connect to server"
    meaning: The server is still loading, has died or hangs, or listens on another port.
    advice: Wait until the server says that it is ready, check the port, and explain the server's own log.
    links: *curl

  - kind: server-start-failed
    title: The server did not start
    stages: run
    role: wrapper
    match: Application startup failed
    example: Application startup failed. Exiting.
    meaning: >-
      The web server gave up because the application's own start failed. The cause is in the traceback above this
      line.
    advice: Explain the server's whole log, with standard error. Stop the process yourself, since it may stay alive.
    links:
      How a server starts its application: https://asgi.readthedocs.io/en/latest/specs/lifespan.html
