# llama-ask.yaml's question again, from Python, to whatever listens on $PORT.
format: 1
steps:
  - &client
    id: client
    stage: run
    when: {model: [compared, toy]}
    optional: true
    title: Ask from Python
    text: A client needs only Python's standard library. Copy `generate` into your own program.
    run: |
      python - <<'EOF'
      import json, os, urllib.request

      def generate(prompt, tokens=24):
          url = f"http://127.0.0.1:{os.environ.get('PORT', 8000)}/generate"
          body = {"text": prompt, "sampling_params": {"max_completion_tokens": tokens}}
          request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
          with urllib.request.urlopen(request) as reply:
              return {{ llm_reply }}

      print("Answer:", generate("{{ prompt }}"))
      EOF
    expect: {matches: "^Answer: .*{{ answer }}"}
    on_mock:
      expect: {matches: "^Answer:"}

  - <<: *client
    when: []
    unless: {model: [compared, toy]}
    rehearse:
      expect: {matches: "^Answer: !"}
