"""Model-written logs, each one form of a kind. The command and the troubleshooting page are held to them."""

ABORT = "\nAborted (core dumped)\n"


def traceback(path, exception):
    return f'Traceback (most recent call last):\n  File "{path}", line 3, in f\n    run()\n{exception}\n'


def library(package, exception):
    return traceback(f"/v/lib/python3.11/site-packages/{package}/a.py", exception)


def boxed(text, title="─"):
    rows = "".join(f"│ {line:70} │\n" for line in text.splitlines())
    return f"╭─{title:─<71}╮\n{rows}╰{'─' * 72}╯\n"


NOTEBOOK = """\
---------------------------------------------------------------------------
Unsupported                               Traceback (most recent call last)
Cell In[4], line 2
      1 note = "No space left on device"
----> 2 export(model)

File ~/net.py:12, in export(model)
---> 12     raise Unsupported("ValueError: not this")

Unsupported: a layer of no known sort
"""

CHATTER = "INFO: pip is looking at multiple versions of a package to determine which one is compatible. "
NO_VERSION = (
    "ERROR: Could not find a version that satisfies the requirement {} (from versions: none)\n".format
)
FLAGS = "FLAGS ERROR: (o_o)\n"
NO_HIP = (
    "hip/dynamic_symbols.c:160: UNAVAILABLE; HIP runtime library 'amdhip64.dll'/'libamdhip64.so' not "
    "available: please ensure installed and in dynamic library search path: \n  Tried: libamdhip64.so\n"
    "    iree/base/dynamic_library.c:165: NOT_FOUND; failed to load dynamic library (possibly not found "
    "on any search path): {}: cannot open shared object file: No such file or directory\n"
).format
GPU = "[ 88.401177] amdgpu 0000:46:00.0: amdgpu: "

# A log, and the kinds of all its findings.
KINDS = [
    (FLAGS + NO_HIP("libamdhip64.so"), ["hip-driver-missing"]),
    (FLAGS + "a.c:1: FAILED_PRECONDITION; HIP driver error 'hipErrorNoDevice' (100)", ["no-gpu"]),
    (FLAGS + "a.c:1: INTERNAL; something is odd", ["unknown-error"]),
    ("hsa api call failure at line 9, file: rocminfo.cc. Call returned 4104", ["rocm-not-started"]),
    ("Unable to open /dev/kfd read-write: No such file or directory", ["no-gpu"]),
    (f"{GPU}{{1}}uncorrectable hardware error detected!\n{GPU}GPU reset begin!", ["gpu-hardware-error"]),
    (f"{GPU}ring gfx timeout, signaled seq=1, emitted seq=3\n{GPU}Failed to evict queue 1", ["gpu-hang"]),
    (f"{GPU}[gfxhub] page fault (src_id:0 ring:24 vmid:8)", ["gpu-fault"]),
    ("May  1 10:00:00 a kernel: [drm:odd [amdgpu]] *ERROR* it is odd", ["kernel-error"]),
    ("[ 9.1] python3[71]: segfault at 0 ip 00007f sp 00007e error 4", ["process-crash"]),
    (
        "  ERROR: HTTP error 403 while getting https://example.org/a.whl\nERROR: Could not install "
        "requirement a because of HTTP error 403 Client Error: Forbidden for url: https://example.org/a.whl",
        ["index-refuses-file"],
    ),
    (
        "mock GPU: hipErrorOutOfMemory: device 0 has 8 bytes\n"
        "hip/a.c:1: RESOURCE_EXHAUSTED; HIP driver error 'hipErrorOutOfMemory' (2): out of memory" + ABORT,
        ["out-of-memory"],
    ),
    (CHATTER + NO_VERSION("a"), ["package-not-found"]),
    # A tool that failed is a finding, and a crash is its own tool's.
    ("Error invoking iree-run-module\nError code: 245\nStderr diagnostics:\n", ["command-failed"]),
    ("Error invoking iree-run-module\nError code: -11\n", ["process-crash"]),
    ("worker-1 exited with code 3", ["command-failed"]),
    ("worker-1 exited with code 0\nError code: 0\nexit status 0", []),
    ("ValueError: Error invoking function: a.c:1: DATA_LOSS; odd", ["unknown-error"]),
    (f"{GPU}SECUREDISPLAY: securedisplay ta ucode is not available\na.c:3: WARNING", []),
]

# A log, and a piece of the line that its first finding must quote.
FATAL = [
    ("rocSPARSE error: the handle is invalid", "rocSPARSE error"),
    ("MIOpen(HIP): Error [Compile] the kernel did not build", "MIOpen(HIP)"),
    ("OMP: Error #13: the thread could not start" + ABORT, "OMP: Error #13"),
    ("CUDA error 999: unknown error", "CUDA error 999"),
    ("hipModuleLoad failed: invalid value", "hipModuleLoad"),
    ("Error loading the model: it has no graph", "no graph"),
    ("==7==ERROR: LeakSanitizer: detected memory leaks", "LeakSanitizer"),
    ("a.c:3:9: runtime error: signed integer overflow", "integer overflow"),
    ("F0302 10:15:00.1 7 a.cc:9] Check failed: n > 0" + ABORT, "Check failed"),
    ("Assertion failed: (n > 0), function f, file a.c, line 9.\nAbort trap: 6", "n > 0"),
    ("Calling f\nINVALID_ARGUMENT; while calling import\n", "INVALID_ARGUMENT"),
    (boxed("ValueError: the width is odd"), "the width is odd"),
    (boxed(traceback("a.py", "pkg.Unsupported: no such layer")), "no such layer"),
    (boxed("The folder has no model.", " Error "), "has no model"),
    (NOTEBOOK, "no known sort"),
    ("Traceback (most recent call last):  File \"a.py\", line 3, in f    run()KeyError: 'k'", "KeyError"),
    (traceback("a.py", "a._init.<locals>.MLIRError: the module is odd"), "the module is odd"),
    ("EXEC @f\nvm/list.c:83: OUT_OF_RANGE", "OUT_OF_RANGE"),
    ("  0%|      | 0/20 [00:00<?, ?it/s]rocFFT error: no plan fits", "rocFFT"),
    ("12.34 loading\n12.34 KeyError: 'k'", "KeyError"),
    ("a-plugin failed to load: it is odd", "a-plugin"),
    ("Error! The module could not be signed.", "signed"),
    # Line breaks were lost in the paste.
    (f"{CHATTER} ERROR: The flux went sideways", "sideways"),
    (CHATTER * 3 + traceback("a.py", "KeyError: 'k'").replace("\n", " "), "KeyError"),
    # What only passes a failure on, or a debugger says, is not the cause.
    (
        traceback("a.py", "torch._dynamo.exc.BackendCompilerFailed: backend='b' raised:") + "KeyError: 'k'",
        "'k'",
    ),
    (traceback("a.py", "RuntimeError: The build said:") + "ZeroDivisionError: by zero", "by zero"),
    ("[error] Fatal error in prefill invocation\nhip/event_semaphore.c:9: ABORTED; gone", "ABORTED"),
    (
        "Error while mapping shared library sections:\nProgram received signal SIGSEGV, Segmentation fault.\n"
        "12\t../sysdeps/memmove.S: No such file or directory.\n",
        "SIGSEGV",
    ),
]

HEALTHY = [
    "Max error: 0.002 at index 4\nMean absolute error: tensor(0.1)\nReconstruction error: 1.5e-3 (ok)",
    "Last error: none\nGPU error: no error\nValidation error: 12.5 %\nTests failed: 0\nL2 error: [0.1, 0.2]",
    "│ Error: timeouts │ 0 │\n│ ValueError │ 0 │",
    "OMP: Warning #96: Cannot form a team with 8 threads",
    "[ RUN      ] Driver.hipErrorOutOfMemory\n[       OK ] Driver.hipErrorOutOfMemory (0 ms)",
    "Error while downloading from https://example.org/a: Read timed out.\nTrying to resume download...",
    "Error while downloading from https://example.org/a: it broke\nTrying to resume download...",
    "ERROR: [Loader Message] Code 0 : a layer is skipped\nresult[0]: i32=1",
]

# A log, words that its advice must have, and words that it must not.
NO_CODE = "RuntimeError: HIP error: invalid device function"
ADVICE = [
    ("<unknown>:0: error: Unknown Vulkan target 'x'", "--iree-vulkan-target", "hip"),
    ("<unknown>:0: error: Unknown HIP target 'x'", "--iree-hip-target", "vulkan"),
    (library("torch", NO_CODE), "torch wheel", "vmfb"),
    ("a.c:1: INTERNAL; HIP driver error 'hipErrorNoBinaryForGpu' (209)", "--iree-hip-target", "torch"),
    ("ModuleNotFoundError: No module named 'shark_turbine'", "pip install iree-turbine", "wave"),
    ("ModuleNotFoundError: No module named 'torch._ops.x'", "downgrade", "Activate"),
    ("ImportError: numpy.core.multiarray failed to import", "numpy<2", "IREE"),
    ("bash: hf: command not found", "huggingface_hub", "IREE"),
    (library("torch", "torch._dynamo.exc.Unsupported: no"), "your model", "release"),
    (library("sharktank", "torch._dynamo.exc.Unsupported: no"), "release", "your model"),
    ("OMP: Error #15: Initializing libomp.so, but found it already initialized.", "one source", "doctor"),
    ("Please report issues to iree-org/iree/issues\nStack dump:", "guidegen report", "crash-reproducer"),
    (NO_HIP("libamdhip64.so"), "IREE_HIP_DYLIB_PATH=file:", "ldd"),
    (NO_HIP("libhsa-runtime64.so.1"), "ldd", "IREE_HIP_DYLIB_PATH"),
    ("curl: (22) The requested URL returned error: 404", "address", "huggingface"),
    ("curl: (22) The requested URL returned error: 401", "credentials", "HF_TOKEN"),
    (library("huggingface_hub", "HTTPError: 401 Client Error: no"), "HF_TOKEN", "proxy"),
    # Another error, another command, a warning or a list of packages lends no advice.
    (NO_VERSION("torchaudio==9") + NO_VERSION("iree-compiler"), "Check the name", "renamed"),
    ("Looking for shortfin\n" + NO_VERSION("uvloop"), "Check the name", "sharktank"),
    (traceback("a.py", "KeyError: 1") + library("shortfin_apps", "IndexError: 2"), "failing tool", "SHARK"),
    ("loaded a.vmfb\n" + traceback("a.py", "MemoryError: no"), "smaller batch", "--device-block-count"),
    ("$ iree-run-module\nok\n$ ./plot\nSegmentation fault\n$ iree-compile", "PYTHONFAULT", "IREE"),
    ("Successfully installed iree-base-runtime-3.9.0\nSegmentation fault", "PYTHONFAULT", "IREE"),
    (
        "$ python -m shortfin_apps.llm\n" + traceback("a.py", "MemoryError: no"),
        "--device-block-count",
        "nvidia",
    ),
    # What no rule knows names the tool, and whom to tell.
    ("m.mlir:1:1: error: 'a.b' op is odd", "report to IREE", "doctor"),
    ("hal/a.c:1: DATA_LOSS; odd", "Report it to IREE", "doctor"),
    (library("iree/turbine", "KeyError: 1"), "Report it to iree-turbine", "SHARK"),
    (library("shortfin_apps", "KeyError: 1"), "Report it to SHARK", "PyTorch"),
    ("hipBLAS error: something is odd", "Report it to ROCm", "IREE"),
]

# What programs print that have nothing to do with the stack.
FOREIGN = [
    *(
        traceback("plot.py", exception)
        for exception in (
            "FileNotFoundError: [Errno 2] No such file or directory: 'losses.csv'",
            "ModuleNotFoundError: No module named 'pandas'",
            "ImportError: cannot import name 'a' from 'b'",
            "MemoryError: no room",
            "KeyError: 'max_seq_len'",
            "ZeroDivisionError: by zero",
            "torch.OutOfMemoryError: CUDA out of memory.",
            "torch._dynamo.exc.Unsupported: no",
            "AssertionError: Tensor-likes are not close!",
            "RuntimeError: No HIP GPUs are available",
            "RuntimeError: Found no NVIDIA driver on your system.",
            "SafetensorError: Error while deserializing header: HeaderTooLarge",
            "RuntimeError: Dynamo is not supported on Python 3.14",
            NO_CODE,
        )
    ),
    "plot.py: error: unrecognized arguments: --x",
    "a.c:1:9: error: expected ';' before 'int'",
    "clang: Unknown command line argument '-x'.",
    "Stack dump:\n0.\tProgram arguments: clang a.c",
    "ERROR: No matching distribution found for pandas==9",
    "a 1.0 requires b==2, but you have b 1.0 which is incompatible.",
    "curl: (22) The requested URL returned error: 404",
    "bash: jq: command not found",
    "Application startup failed. Exiting.",
    "Memory access fault by GPU node-1",
    "Segmentation fault (core dumped)",
    "Illegal instruction (core dumped)",
    "Killed",
]
