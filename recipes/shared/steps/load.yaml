# After a compile for a GPU. Takes `binaries`, a list of files or shell patterns; without it, model.vmfb.
format: 1
steps:
  - id: load
    stage: compile
    when: {target: [amd, nvidia]}
    title: Check that shortfin accepts the result
    text: |
      A compiler of another release can write, without complaint, a program that this runtime refuses. Loading
      it finds that out in a second, and needs no GPU. It does not run the program.
    files: ../scripts/load_binaries.py
    run: python load_binaries.py {{ binaries | default("model.vmfb") }}
    expect: {contains: shortfin loads every binary}
