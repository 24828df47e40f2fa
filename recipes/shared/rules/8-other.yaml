# Lines that only pass a failure on, that are none, or that no rule knows. Exceptions, diagnostics and logged errors
# are found without a rule; the phrases of unknown-error add the statuses of IREE's runtime.
format: 1
rules:
  - kind: command-failed
    title: A command failed, and the log does not say why
    role: wrapper
    because_of: [compiler-crash, process-crash, killed, translation-failed, wheel-build-failed, server-start-failed]
    match:
      - Error invoking IREE compiler tool
      - returned non-zero exit status
      - "^subprocess.CalledProcessError: "
      - Process completed with exit code
      - "^make*: *] Error "
      - "ninja: build stopped"
      - "srun: error: *: Exited with exit code"
      - "BackendCompilerFailed: backend=* raised:"
      - "errors.ChildFailedError:"
      - "ExceptionGroup: "
      - because of the following error (look up to see its traceback)
      - "^ERROR: Exception:$"
      - An exception has occurred, use %tb
      - "while executing pass pipeline:"
      - "Unable to parse module assembly:"
      - "MLIRError: Verification failed:"
      - "failed with the following diagnostics:"
      - "torch._dynamo.exc.BackendCompilerFailed: "
      - Error invoking iree-
      - "^Error invoking {tool}$"
      - "^FLAGS ERROR: "
      - "^Error code: {nonzero}$"
      - "^Exit code: {nonzero}$"
      - "^Return code: {nonzero}$"
      - exited with code {nonzero}
      - exited with status {nonzero}
      - exited with exit code {nonzero}
      - exited with return code {nonzero}
      - finished with exit code {nonzero}
      - failed with exit code {nonzero}
      - failed with return code {nonzero}
      - returned a non-zero code
      - "returned error exit status"
      - "^exit status {nonzero}$"
      - terminated by signal
    example: "subprocess.CalledProcessError: Command '['iree-compile', 'model.mlir']' returned non-zero exit status 1."
    meaning: One program reports that another failed. That one's own output is not in this log.
    advice: >-
      Run the inner command by itself with `2>&1 | tee step.log`, and explain that log. If it prints nothing, a status
      below 0 or above 128 means that a signal ended it: see `sudo dmesg`, and `gdb -ex run -ex bt --args COMMAND`.
    links:
      Redirecting output: https://www.gnu.org/software/bash/manual/html_node/Redirections.html
    cases:
      - title: it is a tool of IREE's runtime
        within: message
        when: [iree-run-module, iree-benchmark-module]
        meaning: IREE's runtime failed without a word. Status 245 or 139 is a segmentation fault, and 250 or 134 an abort.
        advice: >-
          Run the command by itself under `gdb -ex run -ex bt --args`, and read `sudo dmesg` for the GPU's driver and
          for memory. Check that the runtime is of the compiler's version, and that the inputs fit the function. If it
          remains, report it to IREE with those frames.
        links: &iree-issues
          IREE's issues: https://github.com/iree-org/iree/issues

  - kind: harmless
    title: Messages that look like errors and are none
    role: harmless
    match:
      - "amdgpu.ids: No such file or directory"
      - Unable to register cu* factory
      - ^KeyboardInterrupt$
      - ^asyncio.exceptions.CancelledError$
      - "ERROR: [Loader Message]"
      - ^Error while mapping shared library sections
      - ^Failed to read a valid object file image
      - ^Error in re-setting breakpoint
      - ^Python Exception <
      - "^Download failed: *Continuing without"
      - "<error: Cannot access memory at address"
      - <error reading variable
      - Error disabling address space randomization
      - "^N: Download is performed unsandboxed *Permission denied"
      - "^ERROR: Cannot create report: "
    example: "/opt/amdgpu/share/libdrm/amdgpu.ids: No such file or directory"
    meaning: >-
      libdrm misses only its list of product names, a library registers itself twice, Vulkan's loader skips a layer, a
      debugger lacks a file, apt or Ubuntu's crash reporter remarks on a file, or Python tells that you pressed Ctrl+C.
    advice: Nothing needs mending. If something did fail, its cause is elsewhere in the log.

  - kind: unknown-error
    title: Any other error
    match:
      - ": ABORTED;"
      - ": ALREADY_EXISTS;"
      - ": CANCELLED;"
      - ": DATA_LOSS;"
      - ": FAILED_PRECONDITION;"
      - ": INCOMPATIBLE;"
      - ": INTERNAL;"
      - ": INVALID_ARGUMENT;"
      - ": NOT_FOUND;"
      - ": OUT_OF_RANGE;"
      - ": RESOURCE_EXHAUSTED;"
      - ": UNAVAILABLE;"
      - ": UNIMPLEMENTED;"
      - ": UNKNOWN;"
      - "^curl: ("
      - ^ABORTED;
      - ^ALREADY_EXISTS;
      - ^CANCELLED;
      - ^DATA_LOSS;
      - ^FAILED_PRECONDITION;
      - ^INCOMPATIBLE;
      - ^INTERNAL;
      - ^INVALID_ARGUMENT;
      - ^NOT_FOUND;
      - ^OUT_OF_RANGE;
      - ^RESOURCE_EXHAUSTED;
      - ^UNAVAILABLE;
      - ^UNIMPLEMENTED;
      - ^UNKNOWN;
      - ^PERMISSION_DENIED;
      - ^DEADLINE_EXCEEDED;
      - ; while invoking native function
      - "Launch*: Returned hipError"
      - HIP API error
    example: "command_buffer.c:88: UNIMPLEMENTED; collectives not yet supported"
    meaning: No rule knows this error. This is its most telling line.
    advice: >-
      Read the log around this line. If the fault is not in your own code, search the failing tool's issues for these
      words, and send its makers the command, the whole log and the tool's version. For a recipe,
      [`guidegen report RECIPE -o report`](installation.md) gathers those.
    links:
      How to write a report that can be reproduced: https://stackoverflow.com/help/minimal-reproducible-example
    cases:
      - title: IREE's runtime lacks a feature
        within: message
        when: [UNIMPLEMENTED;, ": UNIMPLEMENTED$"]
        meaning: "IREE's runtime failed: it does not implement this for this device. No rule knows more."
        advice: >-
          Try another device, such as `local-sync` or `local-task`, a compile without tuning flags, or a newer
          runtime. Report it to IREE, with this whole line and the frames under it, the compile and run commands, the
          `.mlir`, and the versions of compiler and runtime.
        links: *iree-issues
      - title: IREE's runtime reports a status
        within: message
        when: [
          ABORTED;, ALREADY_EXISTS;, CANCELLED;, DATA_LOSS;, FAILED_PRECONDITION;, INCOMPATIBLE;, INTERNAL;,
          INVALID_ARGUMENT;, NOT_FOUND;, OUT_OF_RANGE;, RESOURCE_EXHAUSTED;, UNAVAILABLE;, UNKNOWN;,
          while invoking native function,
        ]
        meaning: IREE's runtime failed, in a way that no rule knows.
        advice: >-
          The words after the status say what it was doing; `RESOURCE_EXHAUSTED` is memory or a fixed limit, and
          `INVALID_ARGUMENT` often an input. See whether the model runs on the CPU. Report it to IREE, with this whole
          line and the frames under it, the compile and run commands, the `.mlir`, and the versions of compiler and
          runtime.
        links: *iree-issues
      - title: IREE's runtime printed something else
        when: [runtime/src/iree, iree/runtime/, iree-run-module, iree-benchmark-module, "^EXEC @", "^<vm>:"]
        meaning: IREE's runtime failed, in a way that no rule knows.
        advice: >-
          Check that `--device` is the one that the file was compiled for, that the inputs have the number, types and
          shapes of the function's arguments, and that the runtime is of the compiler's version. If it remains, report
          it to IREE with the compile and run commands, the `.mlir`, and those versions.
        links: *iree-issues
      - title: iree-compile printed it
        when: [
          ".mlir:", ".mlirbc:", "<unknown>:0:", see current operation, iree-compile, libIREECompiler,
          IREE compiler tool, failed to translate executables,
        ]
        meaning: iree-compile failed, in a way that no rule knows.
        advice: >-
          An error about an operation that is not in your input is a defect of the compiler: try without tuning flags.
          If it is a plan of this guide, [`guidegen report RECIPE --set … -o report`](installation.md) shrinks the
          input to one dispatch and writes the report. By hand: compile with
          `--iree-hal-dump-executable-sources-to=dump`, compile each file there alone with
          `--compile-mode=hal-executable`, and report to IREE the one that fails the same way, with your command and
          `iree-compile --version`.
        links: *iree-issues
      - title: torch raised it
        when: [-packages/torch/*.py, -packages\torch\*.py]
        meaning: torch failed, in a way that no rule knows.
        advice: >-
          Check the shapes, types and devices in the nearest frame that is not torch's. If that frame is a library's,
          use the torch that it pins, and report it to its makers. If torch alone shows it, send PyTorch a short
          script and the output of `python -m torch.utils.collect_env`.
        links:
          PyTorch's issues: https://github.com/pytorch/pytorch/issues
      - title: iree-turbine raised it
        when: [iree/turbine, iree\turbine, shark_turbine, fx_importer.py]
        meaning: iree-turbine, the exporter, failed in a way that no rule knows.
        advice: >-
          See whether `torch.export.export` takes the model, and try the torch that [the release
          pins](installation.md). Report it to iree-turbine, with the traceback, a short script and the output of
          `pip freeze`.
        links:
          iree-turbine's issues: https://github.com/iree-org/iree-turbine/issues
      - title: Hugging Face's libraries raised it
        when: [
          -packages/huggingface_hub/, -packages/transformers/, -packages/diffusers/, -packages\huggingface_hub\,
          -packages\transformers\, -packages\diffusers\,
        ]
        meaning: One of Hugging Face's libraries failed, in a way that no rule knows.
        advice: >-
          Check the model's name and files, and that the library is new enough for the model. Report it to the library
          in the last frame, with the traceback and the output of `pip freeze`.
        links:
          Hugging Face's projects: https://github.com/huggingface
      - title: sharktank or shortfin raised it
        when: [sharktank/, sharktank\, shortfin/, shortfin_apps, -m *sharktank.]
        meaning: sharktank or shortfin failed, in a way that no rule knows.
        advice: >-
          Compare your command with the guide's. Report it to SHARK, with the command, the traceback and what
          [`guidegen doctor --report`](installation.md) prints; for a plan of this guide,
          `guidegen report RECIPE -o report` writes all that.
        links:
          SHARK's issues: https://github.com/nod-ai/amd-shark-ai/issues
      - title: a part of ROCm printed it
        when: [
          rocBLAS, hipBLAS, MIOpen, HIP error, Hip error, HIP API error, ROCm error, hipError, HSA_STATUS, rocdevice.cpp,
        ]
        meaning: A library of ROCm failed, in a way that no rule knows.
        advice: >-
          Check that ROCm supports your GPU, and unset `HSA_OVERRIDE_GFX_VERSION`. Report it to ROCm, with the log of
          a run with `AMD_LOG_LEVEL=3`, the output of `rocminfo`, and the versions of ROCm and the program.
        links:
          ROCm's issues: https://github.com/ROCm/ROCm/issues
