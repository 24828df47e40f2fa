# Release 23a5956 made hello.bundle and hello.result.json from this recipe: never make them anew.
# To keep it small, the bundle holds no guidegen, so `sh` can't run it.
format: 1
title: Hello
steps:
  - {id: write, stage: compile, run: echo hello > greeting, outputs: greeting}
  - {id: read, stage: run, carry: greeting, run: cat greeting, expect: {contains: hello}}
  - {id: wait, stage: run, serve: echo up; sleep 60, ready: {log: up}}
  - {id: add, stage: run, python: print(6 * 7), expect: {contains: "42"}}
