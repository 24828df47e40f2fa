# iree-compile: its command and its input.
format: 1
details:
  operation:
    - "'([a-z_]+\\.[\\w.]+)' op "
    - operation '([\w.]+)'
    - invoking native function ([\w.]+\w)
    - \n\s*%[\w:#]+ = "?([a-z_]+\.[\w.]+)
  dispatch:
    - (?:sym_name = "|@|function .)([\w$]{1,200}_dispatch_\d+[\w$]*)
    - (?<![\w$])(?:configured_)?(?:module_)?([\w$]{1,200}_dispatch_\d+[\w$]*)
  target:
    - arch = "(\w+)"
    - hal\.executable\.target<"([\w-]+)"
  location:
    - \] +bytecode \S+ (\S+:\d+:\d+)
    - '([\w./-]{1,200}\.cc?:\d+): [A-Z_]+;'
rules:
  - kind: unknown-compiler-flag
    title: The compiler does not take a flag
    stages: compile
    match:
      - Unknown command line argument '{flag}'
      - "for the {flag} option: "
      - Too many positional arguments specified
    example: "iree-compile: Unknown command line argument '--iree-hip-legacy-sync=false'.  Try: 'iree-compile --help'"
    meaning: >-
      This compiler has no such flag or value. Flags are renamed and dropped between releases, so the command is
      probably another release's. A space after a line's closing backslash has the same effect.
    advice: >-
      Take the command from the guide for this version of the compiler. Its `--help` and `--help-hidden` list the
      flags that it has.
    links:
      How LLVM's tools read flags: https://llvm.org/docs/CommandLine.html
    details:
      # For a flag of AMD's GPUs, the compiler suggests the nearest spelling, which is another maker's.
      suggestion:
        - Did you mean '(--?iree-(?:hip|rocm)-[^']+)'
        - \A(?!.*argument '--?iree-(?:hip|rocm)-)[\s\S]*?Did you mean '([^']+)'
    cases:
      - title: it is `--iree-hip-target`
        when: [argument '--iree-hip-target=, argument '--iree-hip-target']
        meaning: >-
          IREE 3.11.0 renamed this flag, and 3.12.0 dropped the old name. A compiler from before 3.0, or one built
          without the ROCm backend, lacks it too.
        advice: >-
          Write `--iree-rocm-target`, with the same chip, and ignore the flag that the compiler suggests, which is for
          another maker's GPUs. Or install the compiler of [your release](installation.md).
        links: &hip
          IREE on AMD GPUs: https://iree.dev/guides/deployment-configurations/gpu-rocm/
      - title: it is `--iree-rocm-target` or `--iree-rocm-target-chip`
        when: argument '--iree-rocm-target
        advice: >-
          Write `--iree-hip-target=CHIP` up to IREE 3.10.0, and `--iree-rocm-target=CHIP` from 3.11.0. Ignore the flag
          that the compiler suggests, which is for another maker's GPUs.
        links: *hip
      - title: it is `--iree-vulkan-target-triple`
        when: argument '*iree-vulkan-target-triple
        advice: Write `--iree-vulkan-target=` with an architecture, such as `rdna3`, `ampere` or `valhall4`.
        links: &vulkan
          IREE on Vulkan: https://iree.dev/guides/deployment-configurations/gpu-vulkan/
      - title: it is a flag of the runtime
        when: [
          argument '--device=, argument '--function=, argument '--input=, argument '--module=,
          argument '--parameters=,
        ]
        advice: Give this flag to `iree-run-module`. The compiler is told its device with `--iree-hal-target-device`.
        links: &tools
          IREE's tools: https://iree.dev/developers/general/developer-overview/
      - title: it is another flag of IREE
        when: [iree/, iree\, iree-, iree., iree_, IREE, sharktank, shortfin, shark_turbine, shark-ai, .vmfb, .irpa]
        advice: >-
          Remove the flag, or take the command from the guide's page for the version that `iree-compile --version`
          shows. `iree-compile --help-hidden` lists its flags, with their new names.
        links: *tools

  - kind: unknown-target
    title: The compiler does not know the target
    stages: compile
    match:
      - Unknown HIP target '
      - Unknown ROCM target '
      - target not set; did you forget to pass
      - Unknown CPU for target architecture
      - Unknown Vulkan target
      - unregistered device alias
      - target backend '*' not registered
      - missing GPU target in
      - no HAL devices defined in the module
      - does not provide any executable targets
      - 64-bit code requested on a subtarget that doesn't support it
    example: "<unknown>:0: error: Unknown HIP target 'gfx9420'"
    meaning: The device or chip is missing from the command, misspelt, or newer than this compiler.
    advice: >-
      Name both, as in `--iree-hal-target-device=hip --iree-hip-target=gfx942`; from IREE 3.11.0 the second is
      `--iree-rocm-target`. `rocminfo` shows an AMD GPU's name. A new chip needs a newer compiler.
    links: *hip
    cases:
      - title: a backend is given as the device, or `local` has none
        when: [device alias "llvm-cpu", device alias "vmvx, device alias "local, device alias "cpu"]
        meaning: The CPU's device is `local`, and `llvm-cpu` is one of its backends.
        advice: For the CPU, write `--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu`.
        links: &cpu
          IREE on the CPU: https://iree.dev/guides/deployment-configurations/cpu/
      - title: devices and backends are mixed up
        when: [unregistered device alias, target backend '*' not registered]
        advice: >-
          `--iree-hal-target-device` takes `hip`, `cuda`, `vulkan`, `metal` or `local`. Their backends, for
          `--iree-hal-target-backends`, are `rocm`, `cuda`, `vulkan-spirv`, `metal-spirv` and `llvm-cpu`. The message
          lists what this build has.
        links: &devices
          IREE's devices and backends: https://iree.dev/guides/deployment-configurations/
      - title: the target is Vulkan
        when: [Unknown Vulkan target, vulkan-spirv-fb]
        advice: >-
          Give `--iree-vulkan-target` an architecture that this compiler knows, such as `rdna3`, `ampere` or
          `valhall4`. An older one of the same maker will do, and without the flag it compiles for any Vulkan device.
        links: *vulkan
      - title: the target is CUDA
        when: [cuda-nvptx-fb, cuda-target, target-device=cuda, target-backends=cuda]
        advice: >-
          Write `--iree-cuda-target=sm_80`. That code runs on later NVIDIA GPUs too, such as the H100, whose own name
          IREE 3.8 refuses.
        links:
          IREE on NVIDIA GPUs: https://iree.dev/guides/deployment-configurations/gpu-cuda/
      - title: the target is a CPU
        when: [Unknown CPU for, 64-bit code requested]
        advice: >-
          Write `--iree-llvmcpu-target-cpu=host`, or `generic`, or LLVM's name for a processor that fits
          `--iree-llvmcpu-target-triple`.
        links: *cpu

  - kind: device-not-declared
    title: The model uses more devices than the compiler was given
    stages: compile
    match: references a promised device that was not declared
    example: "model.mlir:2:8: error: 'flow.tensor.transfer' op references a promised device that was not declared: #hal.device.promise<@__device_1>"
    meaning: The export spread the model over several devices, numbered from 0, and the command names fewer.
    advice: >-
      Give one `--iree-hal-target-device='hip[N]'` for each device of the export, from 0 up, or export again for
      fewer.
    links: *devices

  - kind: failed-to-legalize
    title: The compiler can't lower an operation
    stages: compile
    match:
      - failed to legalize operation '{operation}'
      - failed to legalize unresolved materialization
      - "LLVM Translation failed for operation: {operation}"
      - "failed to legalize "
      - illegal operations still present
      - The following illegal operations still remain
      - conversion to vm.module failed
      - illegal op still exists
    example: "model.mlir:310:12: error: failed to legalize operation 'torch.operator' that was explicitly marked illegal"
    meaning: The compiler has no translation for this operation with these types on this target.
    advice: >-
      For a `torch.` operation, install the torch that the compiler was made for, and export again. Otherwise replace
      the operation in the model or change its types, and report it to the compiler's makers with the input and the
      command.
    links:
      How MLIR converts dialects: https://mlir.llvm.org/docs/DialectConversion/
    details:
      operator: torch\.operator "([\w.]+)"
    cases:
      - title: it is an operation of ONNX
        when: torch.operator "onnx.
        advice: >-
          Import again with `iree-import-onnx --opset-version 17`, and give dynamic dimensions fixed sizes. If it
          remains, torch-mlir lacks this form of the operation: report it there.
        links:
          IREE's guide to ONNX: https://iree.dev/guides/ml-frameworks/onnx/
      - title: it is an operation of torch
        when: [operation 'torch.aten, operation 'torch.prim, operation 'torch.constant, torch.operator "torch.]
        meaning: >-
          The export is usually to blame, though it succeeded: a torch newer than the release writes operations that
          its compiler does not know.
        advice: >-
          Install the torch and the compiler that [the release pins](installation.md), and export again. In a model of
          your own, replace or decompose the operation; a newer compiler may have it.
        links:
          IREE's guide to PyTorch: https://iree.dev/guides/ml-frameworks/pytorch/
      - &input
        title: the input's own dialect is left
        when: [
          illegal operations still, illegal op still exists, Dialect `mhlo', Dialect `tf, Dialect `onnx',
          Dialect `chlo', Dialect `stablehlo',
        ]
        meaning: The file is in a framework's dialect that the compiler was not told of, or can't translate in full.
        advice: >-
          Name the dialect with `--iree-input-type=`, as in `stablehlo`, `tosa`, `torch` or `onnx`;
          `iree-compile --help` lists those that this build has. Current compilers take no `mhlo` or `tf`: export
          StableHLO. If the type was right, this operation has no translation, so replace it in the model.
        links: &frameworks
          What IREE takes as input: https://iree.dev/guides/ml-frameworks/
      - title: IREE made the operation itself
        when: [
          operation 'arith., operation 'vector., operation 'memref., operation 'linalg., operation 'tensor.,
          operation 'math., operation 'scf., operation 'gpu., operation 'spirv., operation 'builtin., operation 'hal.,
          operation 'flow., operation 'stream., operation 'util., operation 'iree_, operation 'vm.,
          conversion to vm.module, unresolved materialization, LLVM Translation,
        ]
        advice: >-
          This is a defect of the compiler. Leave out `--iree-opt-level` and other tuning flags one at a time, or try
          another version of `iree-base-compiler`. If it is a plan of this guide,
          [`guidegen report RECIPE --set … -o report`](installation.md) shrinks the input to one dispatch and writes
          the report. By hand: compile with `--iree-hal-dump-executable-sources-to=dump`, compile each file there
          alone with `--compile-mode=hal-executable`, and report to IREE the one that fails the same way, with your
          command and `iree-compile --version`.
        links: &iree-issues
          IREE's issues: https://github.com/iree-org/iree/issues

  - kind: mlir-version-mismatch
    title: The compiler can't read the exported MLIR
    stages: compile
    match:
      - custom op '{operation}' is unknown
      - Dialect `*' not found for custom op '{operation}'
      - "'{operation}' op expected * operands, but found"
      - custom op '{operation}' * operands present, but expected
      - unregistered operation '{operation}' found in dialect
      - operation being parsed with an unregistered dialect
      - "error: unknown attribute `"
      - bytecode version * is newer than the current version
    example: "model.mlir:52:10: error: custom op 'iree_tensor_ext.bitcast' is unknown"
    meaning: >-
      The file uses an operation, or a form of one, that this compiler does not have. It was exported with other
      versions.
    advice: >-
      Export and compile in one environment. `pip list` must show the same release, such as 3.9.0, for IREE, sharktank
      and shortfin; if not, [install one release's packages](installation.md) with one pip command in a new virtual
      environment. Then export again.
    links:
      SHARK's user guide: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/user_guide.md
    cases:
      - *input

  - kind: invalid-mlir
    title: The input is not valid MLIR
    stages: compile
    match:
      - "error: expected operation name in quotes"
      - "error: expected non-function type"
      - "error: use of undeclared SSA value name"
      - "error: unbalanced '"
      - "error: unexpected nul or EOF"
      - ".mlir:*: error: expected '"
      - ".mlir:*: error: unexpected character"
      - "<stdin>:*: error: unexpected character"
    example: "model.mlir:90211:48: error: expected non-function type"
    meaning: The file does not parse. An export that was stopped or ran out of disk leaves it cut short.
    advice: >-
      Check that it is the `.mlir` file and that the export succeeded, and export again. An ONNX or TFLite file has to
      be imported first.
    links: *frameworks

  - kind: invalid-operation
    title: An operation fails the compiler's own checks
    stages: compile
    because_of: spirv-i1-operand
    match:
      - "'{operation}' op operand #"
      - "'{operation}' op result #"
      - "'{operation}' op requires "
      - "'{operation}' op inferred "
      - "error: operand #* does not dominate this use"
    example: "model.mlir:2:8: error: 'arith.addi' op operand #0 must be signless-integer-like, but got 'tensor<4xf32>'"
    meaning: >-
      An operation has types or shapes that it does not allow. Either the export wrote it so, or one of the compiler's
      passes did.
    advice: >-
      Run `iree-opt model.mlir -o /dev/null`. If it accepts the file, the defect is the compiler's: report it to IREE
      with the input and the command. If not, the export wrote it so: export again with the torch that [the release
      pins](installation.md), or report it to iree-turbine.
    links: *iree-issues
