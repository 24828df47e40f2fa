format: 1
title: Say hello
text: A first recipe. Its page shows the very commands that `guidegen verify` runs.

steps:
  - id: write
    title: Write a greeting
    run: echo "Hello, world" > greeting.txt

  - id: read
    title: Read it back
    run: cat greeting.txt
    expect: {contains: "Hello, world"}
