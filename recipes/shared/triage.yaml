# What `guidegen bisect` and `guidegen report` know of the stack.
format: 1

packages:
  iree-base-compiler:
    commit:
      file: .venv/lib/*/site-packages/iree/compiler/version.py
      matches: &iree-commit '"IREE": "(\w+)"'
    changes: &iree-changes https://github.com/iree-org/iree/compare/{good}...{bad}
    issues: &iree-issues https://github.com/iree-org/iree/issues
  iree-base-runtime:
    commit:
      file: .venv/lib/*/site-packages/iree/_runtime_libs/version.py
      matches: *iree-commit
    changes: *iree-changes
    issues: *iree-issues
  iree-turbine:
    changes: https://github.com/iree-org/iree-turbine/compare/v{good}...v{bad}
    issues: https://github.com/iree-org/iree-turbine/issues
  shortfin: &shark
    changes: https://github.com/nod-ai/amd-shark-ai/compare/v{good}...v{bad}
    issues: https://github.com/nod-ai/amd-shark-ai/issues
  sharktank: *shark
  amdsharktank: *shark

shrink:
  iree-compile:
    piece: dispatch
    packages: iree-base-compiler
    # The program imports none of the package's requirements.
    install: |
      python3 -m venv .venv
      .venv/bin/python -m pip install --no-deps --no-compile {packages}
      source .venv/bin/activate
    split: "{program} {arguments} --compile-to=executable-sources --iree-hal-dump-executable-sources-to={pieces}"
    alone: "{program} {piece} --compile-mode=hal-executable {flags} -o /dev/null"
    # A dispatch's file names its target. These change how its code is made.
    flags:
      ["-O?", --iree-opt-level=*, --iree-codegen-*, --iree-llvm*, --iree-spirv-*, --iree-hip-*, --iree-rocm-*]
