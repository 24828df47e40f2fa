# Starts the release's `llm_server` on $PORT. Takes `server_environment`, a list of settings, and `devices_text`.
format: 1
steps:
  - id: server
    stage: run
    title: Start the server
    text: |
      The server has no authentication, and without `--host` it listens on every interface. Set `PORT` if
      8000 is taken. {{ devices_text }}
    serve: |
      {{ (server_environment + llm_server) | lines }} \
        --host=127.0.0.1 --port="${PORT:-8000}"
    ready: {http: "http://127.0.0.1:${PORT:-8000}/health", give_up: Application startup failed}
    timeout: 1h
