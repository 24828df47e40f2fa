# After a compile for a GPU. Takes `binaries`, a list of files or shell patterns; without it, model.vmfb.
# A full-size plan for AMD goes straight on to its server, which loads the binary too.
format: 1
steps:
  - id: load
    stage: compile
    when: [{target: nvidia}, {target: amd, model: [toy, miniature, small-hub]}]
    optional: true
    title: Check that shortfin accepts the result
    text: |
      A compiler of another release can write, without complaint, a program that this runtime refuses. Loading
      it finds that out, and needs no GPU. It does not run the program.
    files: ../scripts/load_binaries.py
    run: python load_binaries.py {{ binaries | default("model.vmfb") }}
    expect: {contains: shortfin loads every binary}
