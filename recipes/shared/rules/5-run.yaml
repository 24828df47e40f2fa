# The IREE runtime.
format: 1
rules:
  - kind: runtime-version-mismatch
    title: The compiled file is for another runtime
    stages: run
    match:
      - required module '*' version mismatch
      - bytecode version mismatch
      - import function * signature mismatch between
      - executable file identifier does not match
      - possible ABI version mismatch
      - does not support this version of the runtime
      - Verify matching compiler
      - unable to resolve required import
      - IRPA * not supported by this runtime
      - IRPA version * not supported
      - required module features [*] are not available
      - argument/result signature mismatch
    example: "context.c:142: NOT_FOUND; required module 'hal' version mismatch; have 5 but require 6"
    meaning: >-
      The `.vmfb` came from a compiler of another release than the runtime. shortfin has a runtime built in, so its
      own version counts, and not that of `iree-base-runtime`.
    advice: >-
      Install the `iree-base-compiler` of the runtime's own version, as in `pip install iree-base-compiler==3.9.0`
      beside shortfin 3.9.0, and compile again. If a server downloaded or cached the file, delete it and build from
      source.
    links:
      IREE's Python packages: https://iree.dev/reference/bindings/python/
    cases:
      - title: the bytecode's version or features differ
        when: [bytecode version mismatch, required module features]
        meaning: >-
          The `.vmfb` came from a compiler of another release than the runtime, which in a server is the one built
          into shortfin. shortfin 3.8.0 takes the files of compilers 3.8.0 and 3.9.0, and refuses those of 3.10.0 and
          later.
        advice: >-
          Install the `iree-base-compiler` of the runtime's own version, as in `pip install iree-base-compiler==3.8.0`
          beside shortfin 3.8.0, and compile again. Nothing pins the compiler, so pip takes the newest unless it is
          told.

  - kind: device-mismatch
    title: The file was compiled for another device than it is run on
    stages: run
    match:
      - HAL device `*` not found or unavailable
      - does not support any variant of executable
      - none of the executable binaries in the module are supported
      - no executable loader registered for the given executable format
      - CUDA_ERROR_NO_BINARY_FOR_GPU
      - CUDA_ERROR_INVALID_PTX
    example: 'ValueError: <vm>:0: INCOMPATIBLE; HAL device `__device_0` not found or unavailable: #hal.device.target<"hip">'
    meaning: >-
      The `.vmfb` asks for a device that the runtime was not given: one of another kind or, for `__device_1` and
      later, more devices.
    advice: >-
      Run a `hip` build with `--device=hip`, a `local` one with `--device=local-task`, and so on, or compile again for
      the device that you have. Give one device for each that you compiled for: with `--device_ids` in a server, or
      with one more `--device`.
    links:
      IREE's devices and backends: https://iree.dev/guides/deployment-configurations/

  - kind: out-of-memory
    title: Memory ran out
    stages: [export, compile, run]
    match:
      - hipErrorOutOfMemory
      - CUDA_ERROR_OUT_OF_MEMORY
      - VK_ERROR_OUT_OF_DEVICE_MEMORY
      - VK_ERROR_OUT_OF_HOST_MEMORY
      - HSA_STATUS_ERROR_OUT_OF_RESOURCES
      - "MemoryError: "
      - ^MemoryError$
      - "error: out of memory"
      - CUDA out of memory
      - HIP out of memory
      - hipErrorMemoryAllocation
      - RESOURCE_EXHAUSTED; *allocat
      - RESOURCE_EXHAUSTED; *out of memory
      - "DefaultCPUAllocator: "
      - std::bad_alloc
      - Cannot allocate memory
      - The paging file is too small
      - "Out of memory: Killed process"
      - Detected * oom_kill event
      - Detected * oom-kill event
      - "Reason: OOMKilled"
      - VkResult=4294967294
      - VkResult=4294967295
      - Unable to allocate * for an array
    example: "hip_allocator.c:612: RESOURCE_EXHAUSTED; HIP driver error 'hipErrorOutOfMemory' (2): out of memory"
    meaning: The data and the working buffers do not fit the GPU's memory, or the host's.
    advice: >-
      See with `free -h`, `rocm-smi` or `nvidia-smi` what else holds memory. Use a smaller batch, input or model, or a
      machine with more.
    links:
      free(1): https://man7.org/linux/man-pages/man1/free.1.html
    cases:
      - title: it is one of SHARK's or IREE's tools
        when: [iree/, iree\, iree-, iree., iree_, IREE, sharktank, shortfin, shark_turbine, shark-ai, .vmfb, .irpa]
        meaning: The weights, the cache and the working buffers do not fit the GPU's memory, or the host's.
        advice: >-
          See with `rocm-smi` or `free -h` what else holds memory. Export with smaller batch sizes and a lower
          `--device-block-count`, spread the model over more devices, or choose a smaller one.
        links:
          SHARK's guide to serving Llama: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/shortfin/llm/user/llama_serving.md

  - kind: missing-parameter
    title: The weights do not belong to the compiled file
    stages: run
    match:
      - no parameter found in index with key
      - no provider registered that handles scopes like
      - parameter `*` range out of bounds
      - required module 'io_parameters' not registered
      - module 'io_parameters' required for import
    example: "parameter_index.c:239: NOT_FOUND; no parameter found in index with key 'blk.0.attn_q.weight'"
    meaning: >-
      The `.vmfb` holds no weights. It asks for each by name and size, and the files that were given lack this one.
    advice: >-
      Give `--parameters` the very file that was exported, and for sharded weights every rank's file too.
      `iree-run-module` needs the scope, as in `--parameters=model=model.irpa`.
    links:
      IREE's parameter files: https://iree.dev/guides/parameters/

  - kind: missing-function
    title: The compiled file lacks a function
    stages: run
    match:
      - Function '{function}' not found in program
      - no function `{function}` exported by module
      - No available entry point for bs
    example: "ValueError: Function 'module.prefill_bs4' not found in program. Available exports: module.prefill_bs1"
    meaning: Each batch size is a function of its own, and the configuration names one that was not exported.
    advice: Use the `config.json` and the `.vmfb` of the same export.
    links: &tools
      IREE's tools: https://iree.dev/developers/general/developer-overview/
    cases:
      - title: it is `iree-run-module`
        when: exported by module
        meaning: The `.vmfb` exports no function of that name.
        advice: >-
          Give `--function` one of the names that `iree-dump-module model.vmfb` lists as exported. A Llama's end in
          its batch size, as in `prefill_bs4`.

  - kind: input-mismatch
    title: A function was called with other inputs than it takes
    stages: run
    match:
      - shape dimension * mismatch; expected
      - shape rank mismatch; expected
      - element type mismatch; expected
      - input list and function mismatch
      - no input provided to a function that has inputs
      - source ref type mismatch
      - buffer byte length * less than expected minimum
      - ; parsing input `
      - ; parsing function inputs
      - attempted to access an address outside of the valid buffer range
      - mismatched call arity
      - encoding mismatch; expected
    example: "buffer_diagnostics.c:225: INVALID_ARGUMENT; input0 shape dimension 0 mismatch; expected 4 but have 1"
    meaning: >-
      The caller and the `.vmfb` disagree about the arguments. In a server, the configuration is another export's, or
      shortfin is of another release than sharktank.
    advice: >-
      Compare the inputs with the function's signature in the `.mlir`: their number, order, shapes and types.
      `iree-run-module` takes one `--input=4x8xf32=0` or `--input=@file.npy` for each. In a server, use the
      `config.json` of the same export, and the shortfin of sharktank's version.
    links: *tools

  - kind: damaged-module
    title: The compiled file is cut short, or is none
    stages: run
    match:
      - FlatBuffer length prefix out of bounds
      - FlatBuffer data is not present
      - FlatBuffer verification failed
      - failed getting root from FlatBuffer
      - archive self-reports as a zip
    example: "archive.c:122: INVALID_ARGUMENT; FlatBuffer length prefix out of bounds (prefix is 5948 but only 1932 available)"
    meaning: The file is no whole `.vmfb`. A compile that failed can leave an empty one behind.
    advice: Check that the path is the `.vmfb` and not the `.mlir`, and compile or copy it again.
    links: *tools

  - kind: program-too-large
    title: The compiled program exceeds a limit of the runtime
    stages: run
    match:
      - ; register count overflow
      - ; dispatch requiring * exceeds limit
      - ; new stack size would exceed maximum size
      - ; exceeded max concurrent node limit
    example: "verifier.c:352: RESOURCE_EXHAUSTED; register count overflow; loading bytecode module at 'model.vmfb'"
    meaning: >-
      One function is larger than IREE's virtual machine allows. This has nothing to do with free memory, and comes
      with large models on many devices.
    advice: >-
      Compile again without `--iree-opt-level=O3`, `--iree-hal-memoization` and `--iree-hal-indirect-command-buffers`,
      and add these flags back one at a time. The compiler should not write such a file: report the defect to IREE.
    links:
      IREE's issues: https://github.com/iree-org/iree/issues

  - kind: no-worker-threads
    title: The runtime finds no processor to work on
    stages: run
    match: threadless donate-only executor mode
    example: "executor.c:71: UNIMPLEMENTED; threadless donate-only executor mode not yet implemented"
    meaning: >-
      IREE's runtime got no worker threads: it could not read the processor's topology, or a NUMA node has no core
      that this process may use.
    advice: >-
      Compare `lscpu` with the cores that the container or the job allows. Give `iree-run-module`
      `--task_topology_group_count=4`, or `--device=local-sync`. For shortfin, allow cores of every NUMA node.
    links:
      IREE on the CPU: https://iree.dev/guides/deployment-configurations/cpu/

  - kind: device-work-aborted
    title: Work on the device was given up
    stages: run
    role: crash
    match:
      - "semaphore*: ABORTED;"
      - ": DEADLINE_EXCEEDED;"
    example: "event_semaphore.c:359: ABORTED; while calling import; while invoking native function hal.device.queue.dealloca"
    meaning: The runtime waited for work that failed or never ended. The server may go on answering HTTP 200.
    advice: >-
      Look for an earlier error, in `dmesg` too, and at the GPU's free memory. Restart the server, since the device
      stays failed.
    links:
      Debugging IREE on a GPU: https://iree.dev/developers/debugging/gpu/

  - kind: wrong-result
    title: The model ran, and its result is wrong
    stages: run
    match:
      - "^wrong answer to *: expected"
      - element at index * does not match the expected
      - Tensor-likes are not close
      - Not equal to tolerance
    example: "[FAILED] result[0]: element at index 0 (2) does not match the expected (3)"
    meaning: The answer is not the reference's, or its numbers differ by more than the tolerance.
    advice: >-
      Check that both sides have the same weights, inputs and number format, and compare the first layer whose results
      differ.
    links:
      Numerical accuracy in PyTorch: https://docs.pytorch.org/docs/stable/notes/numerical_accuracy.html
    cases:
      - title: the result is IREE's
        when: [does not match the expected, wrong answer to, .vmfb, iree-run-, shortfin, sharktank]
        advice: >-
          Check that the weights are the exported ones. Take PyTorch as the reference, never another IREE build. For
          Llama on the CPU, try `--attention-kernel decomposed`.
        links:
          Debugging a model in IREE: https://iree.dev/developers/debugging/model-development/
