# iree-compile: what fails inside it.
format: 1
rules:
  - kind: shared-memory-exceeded
    title: A kernel needs more shared memory than the GPU has
    stages: [compile, run]
    match:
      - bytes of shared memory; exceeded the limit
      - bytes of shared memory, and a block has
      - local memory (*) exceeds limit
      - op exceeded GPU memory limit of
      - requested shared memory size of * larger than allowed
      - of shared memory and exceeds the device maximum
    example: "model.mlir:1024:12: error: 'func.func' op uses -131072 bytes of shared memory; exceeded the limit of 65536 bytes"
    meaning: >-
      The compiler planned a kernel that does not fit the GPU's shared memory; a negative size is one that overflowed.
      This has nothing to do with free memory. It is what a compiler older than sharktank says of Llama, such as IREE
      3.0.0 with sharktank 3.1.0.
    advice: >-
      Install the `iree-base-compiler` of sharktank's own version, as [the install](installation.md) does;
      [`guidegen doctor`](installation.md) checks that. If they agree already, check that the target is your GPU's,
      and report the dispatch to IREE.
    links: &iree-issues
      IREE's issues: https://github.com/iree-org/iree/issues

  - kind: workgroup-distribution
    title: A kernel could not be spread over workgroups
    stages: compile
    match:
      - restricted to workgroup distributed contexts
      - failed on workgroup distribution verification
      - failed to resolve workgroup distribution
    example: "model.mlir:88:12: error: 'vector.transfer_write' op write affecting operations on global resources are restricted to workgroup distributed contexts."
    meaning: >-
      The compiler left a write outside the loop that it shares among workgroups, and its own check caught that.
    advice: &defect >-
      This is a defect of the compiler. Leave out `--iree-opt-level` and other tuning flags one at a time, or try
      another version of `iree-base-compiler`. If it is a plan of this guide,
      [`guidegen report RECIPE --set … -o report`](installation.md) shrinks the input to one dispatch and writes the
      report. By hand: compile with `--iree-hal-dump-executable-sources-to=dump`, compile each file there alone with
      `--compile-mode=hal-executable`, and report to IREE the one that fails the same way, with your command and
      `iree-compile --version`.
    links: *iree-issues

  - kind: vector-distribution
    title: A kernel could not be spread over threads
    stages: compile
    match: op failed to distribute
    example: "model.mlir:412:10: error: 'func.func' op failed to distribute"
    meaning: >-
      The compiler found no layout for a kernel's vectors across the GPU's threads. Dynamic shapes often bring it on.
    advice: *defect
    links: *iree-issues

  - kind: large-vectors
    title: A kernel has vectors that are too large
    stages: compile
    match: One or more operations with large vector sizes
    example: "model.mlir:61:10: error: One or more operations with large vector sizes (32768 bytes) were found:"
    meaning: An operation was not tiled, so a whole tensor became one vector.
    advice: *defect
    links: *iree-issues

  - kind: stack-limit-exceeded
    title: A kernel needs too much stack
    stages: compile
    match:
      - exceeded stack allocation limit of
      - expected no unbounded stack allocations
      - stack frame size (*) exceeds limit
    example: "model.mlir:97:13: error: 'func.func' op exceeded stack allocation limit of 32768 bytes for function. Got 131072 bytes"
    meaning: A temporary buffer was not tiled or fused away.
    advice: >-
      If the kernel asks for a little more than the limit, raise it, as in
      `--iree-llvmcpu-stack-allocation-limit=65536`. One that asks for far more would overflow when it runs: try
      smaller tiles, with `--iree-llvmcpu-distribution-size=8`, and report the dispatch to IREE.
    links: *iree-issues

  - kind: spirv-i1-operand
    title: SPIR-V can't do arithmetic on booleans
    stages: compile
    match:
      - "'spirv.*' op * must be * but got 'i1'"
      - "'spirv.*' op * must be * but got 'vector<*xi1>'"
    example: "mask.mlir:9:10: error: 'spirv.IAdd' op operand #0 must be 8/16/32/64-bit integer, but got 'i1'"
    meaning: >-
      The model adds or multiplies booleans, as in an attention mask, and the Vulkan backend has no instruction for
      that.
    advice: Compile for `hip` or the CPU, or build the mask with logical operations or a wider type.
    links:
      IREE on Vulkan: https://iree.dev/guides/deployment-configurations/gpu-vulkan/

  - kind: kernel-not-generated
    title: The compiler fails on a kernel of its own making
    stages: compile
    match:
      - failed to bufferize op
      - op was not bufferized
      - failed to get lowering configuration
      - failed to set lowering configuration
      - failed to set root config
      - failed to materialize workgroup count
      - failed to lower workgroup count region
    example: "<unknown>:0: error: failed to bufferize op"
    meaning: >-
      The input was accepted, and one of the compiler's later passes could not finish. Your packages' versions are
      seldom the reason.
    advice: *defect
    links: *iree-issues

  - kind: kernel-not-linked
    title: A compiled kernel can't be linked
    stages: compile
    match:
      - "iree-lld: error: undefined symbol: {symbol}"
      - "iree-lld: error: "
      - "iree-lld.exe: error: "
    example: "iree-lld: error: undefined symbol: sin"
    meaning: >-
      The kernel calls a function, most often of the maths library, that IREE's embedded executables do not have.
    advice: >-
      For the CPU, link against the system's libraries with `--iree-llvmcpu-link-embedded=false`. If the operation is
      in float64, use float32. A missing function is a defect of the compiler: report it to IREE with the dispatch
      that the linker names.
    links: *iree-issues

  - kind: analysis-limit
    title: An analysis of the program gives up
    stages: compile
    match:
      - failed to solve for {analysis} analysis
      - maximum iteration count exceeded in fixed point pipeline
    example: "model.mlir:1:1: error: failed to solve for affinity analysis"
    meaning: The compiler stops an analysis after a fixed number of rounds, and a large program needs more.
    advice: >-
      Export fewer batch sizes or functions in one file. If it remains, it is a limit of the compiler: report it to
      IREE with the input.
    links: *iree-issues
    cases:
      - title: it is the affinity analysis
        when: for affinity analysis
        advice: >-
          Raise the limit with `--iree-stream-affinity-solver-max-iterations=1024`. A model that is spread over
          several devices needs the most.

  - kind: compiler-crash
    title: The compiler crashes
    stages: compile
    role: crash
    match:
      - "^iree-compile: *: Assertion "
      - UNREACHABLE executed
      - "^Stack dump:"
      - and include the crash backtrace
      - Stack dump without symbol names
      - "^Exception Code: 0x"
      # How the compiler's Python bindings report a segmentation fault, and an access violation on Windows.
      - "Error invoking IREE compiler tool *Error code: -11$"
      - "Error invoking IREE compiler tool *Error code: 3221225477"
      - "Error invoking iree-compile*Error code: -11$"
      - ": segmentation fault*iree-compile"
      - Segmentation fault*iree-compile
      - Aborted*  iree-compile
    example: |
      Please report issues to https://github.com/iree-org/iree/issues and include the crash backtrace.
      Stack dump:
    meaning: The compiler died. That is its own defect, whatever the input.
    advice: >-
      Mend any error before the crash. Then report it to the compiler's makers, with the input, the command, the
      version and the stack dump. For a recipe, [`guidegen report RECIPE -o report`](installation.md) gathers those.
    links:
      Reporting a crash of an LLVM tool: https://llvm.org/docs/HowToSubmitABug.html
    details:
      # The first frame below the signal's handler and the C library. `report` tells two crashes apart by it.
      frame: '#\d+ 0x\w+ (?!llvm::sys::|SignalHandler|llvm::(?:llvm_unr|report_fatal)|\(|__|raise|gsignal|abort|pthread_kill)((?:(?! \(/).){1,160})'
    cases:
      - title: it is iree-compile
        when: [iree/, iree\, iree-, iree., iree_, IREE, sharktank, shortfin, shark_turbine, shark-ai, .vmfb, .irpa]
        meaning: >-
          The compiler died. That is its own defect, though input from a torch newer than the release can bring it on.
        advice: >-
          Mend any error before the crash, and export with the torch that [the release pins](installation.md). If it
          is a plan of this guide, [`guidegen report RECIPE --set … -o report`](installation.md) shrinks the input to
          one dispatch and writes the report. By hand: compile with `--iree-hal-dump-executable-sources-to=dump`,
          compile each file there alone with `--compile-mode=hal-executable`, and report to IREE the one that fails
          the same way, with your command and `iree-compile --version`.
        links: *iree-issues

  - kind: translation-failed
    title: Translation of an executable failed
    stages: compile
    role: wrapper
    lends: target
    match:
      - failed to run translation of source executable
      - failed to run configuration of source executable
      - failed to serialize executable
      - failed to configure executables
      - Failures have been detected while processing an MLIR pass pipeline
      - failed to translate executables
      - failed to link executable and generate target dylib
    example: 'model.mlir:238:11: error: failed to run translation of source executable to target executable for backend #hal.executable.target<"rocm", "rocm-hsaco-fb">'
    meaning: >-
      This line only says that one kernel did not compile. The cause is another `error:` line, often far above it, and
      is reported instead whenever it is there. If this is the first finding, the log holds no cause.
    advice: >-
      Keep the whole of standard error (`iree-compile … 2> compile.log`) and explain that. If it still has no cause,
      find the kernel. If it is a plan of this guide, [`guidegen report RECIPE --set … -o report`](installation.md)
      shrinks the input to one dispatch and writes the report. By hand: compile with
      `--iree-hal-dump-executable-sources-to=dump`, compile each file there alone with
      `--compile-mode=hal-executable`, and report to IREE the one that fails the same way, with your command and
      `iree-compile --version`.
    links: *iree-issues
