format: 1
title: Card
options:
  release: {shared: releases}
  model:
    values:
      large: {title: Large, needs: {install: {disk: 2GB}, compile: {memory: 1GB}, run: {gpu_memory: 40GB}}}
  target: {shared: targets}
selections:
  - of: {target: gpu}
steps:
  - use: install
  - id: fetch
    stage: download
    run: echo real > weights
    outputs: [weights]
    needs: {download: 16GB, disk: 16GB}
    rehearse: {run: echo blank-noise > weights, note: "Blank weights, 2 of 80 layers"}
  - id: compile
    stage: compile
    run: cat weights; head -c {{ release[0] }}000000 /dev/urandom > program
    outputs: [program]
  - {id: answer, run: cat weights}
