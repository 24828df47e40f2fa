# GPUs, their drivers and their libraries.
format: 1
rules:
  - kind: hip-no-binary
    title: The code is for another AMD GPU
    stages: run
    match:
      - Unable to find code object for all current devices
      - hipErrorNoBinaryForGpu
      - hipErrorInvalidImage
      - hipErrorInvalidDeviceFunction
      - "HIP error: no kernel image is available"
      - "HIP error: invalid device function"
      - mismatched target chip?
      - No device code available for function
      - the code object has no kernel
      - HIP driver error 'hipErrorNotFound'
      - hipErrorSharedObjectInitFailed
      - HSA_STATUS_ERROR_INVALID_ISA
      - HSA_STATUS_ERROR_INVALID_CODE_OBJECT
      - HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
      - "ROCm error: invalid device function"
      - "ROCm error: no kernel image"
      - "HIP error: shared object initialization failed"
    example: "native_executable.c:322: INTERNAL; HIP driver error 'hipErrorNoBinaryForGpu' (209): no kernel image is available for execution on the device"
    meaning: The program holds no code that this GPU's architecture and this ROCm can load.
    advice: >-
      Find the architecture with `rocminfo | grep gfx`, and use a build of the program for it. On a machine with
      integrated graphics, choose the right GPU with `HIP_VISIBLE_DEVICES`.
    links: &rocm-gpus
      The GPUs that ROCm supports: https://rocm.docs.amd.com/projects/install-on-linux/en/latest/reference/system-requirements.html
    cases:
      - title: it is a `.vmfb` that IREE or shortfin loads
        when: [driver error 'hip, mismatched target chip, native_executable, iree/hal, .vmfb]
        meaning: The `.vmfb` holds code for another AMD architecture than this GPU's, or for a newer ROCm.
        advice: >-
          Find the architecture with `rocminfo | grep gfx`, delete any cached `.vmfb`, and compile with it as
          `--iree-hip-target`. Check that the device's number is not that of integrated graphics. If the architecture
          was right, update ROCm and its driver.
        links: &hip
          IREE on AMD GPUs: https://iree.dev/guides/deployment-configurations/gpu-rocm/
      - title: it is torch
        when: [torch, "Error: HIP error"]
        meaning: This torch wheel holds no kernels for your GPU's architecture.
        advice: >-
          Compare `rocminfo | grep gfx` with `torch.cuda.get_arch_list()`, and install a torch wheel for a ROCm that
          supports your GPU. For a close relative of a listed one, `HSA_OVERRIDE_GFX_VERSION` may do: `10.3.0` for
          gfx103x, `11.0.0` for gfx110x. Hide integrated graphics with `HIP_VISIBLE_DEVICES`.
        links: &torch
          PyTorch's builds: https://pytorch.org/get-started/locally/

  - kind: rocm-library-lacks-gpu
    title: A ROCm library has no kernels for this GPU
    stages: run
    match:
      - "rocBLAS error: Cannot read"
      - "rocBLAS error: Could not load"
      - "rocBLAS error: Could not initialize Tensile host"
      - Attempting to use hipBLASLt on a* unsupported architecture
      - HIPBLAS_STATUS_ARCH_MISMATCH
      - HIPBLAS_STATUS_NOT_SUPPORTED
    example: "rocBLAS error: Cannot read /opt/rocm/lib/rocblas/library/TensileLibrary.dat: No such file or directory for GPU arch : gfx1103"
    meaning: >-
      rocBLAS and hipBLASLt, ROCm's own or the copies in a torch wheel, are built for a list of architectures, and
      this GPU's is not on it.
    advice: >-
      Install a ROCm and a torch that support the architecture that `rocminfo | grep gfx` shows. For a close relative
      of a supported GPU, try `HSA_OVERRIDE_GFX_VERSION`, such as `11.0.0` for gfx110x. For hipBLASLt, set
      `TORCH_BLAS_PREFER_HIPBLASLT=0`. Hide integrated graphics with `HIP_VISIBLE_DEVICES`.
    links: *rocm-gpus

  - kind: miopen-failed
    title: MIOpen can't build or find a kernel
    stages: run
    because_of: [out-of-memory, disk-full, rocm-library-lacks-gpu, hip-no-binary]
    match:
      - "MIOpen(HIP): Error ["
      - "MIOpen Error: "
      - miopenStatusUnknownError
      - miopenStatusInternalError
    example: "RuntimeError: miopenStatusUnknownError"
    meaning: >-
      MIOpen, ROCm's library for convolutions, builds kernels when they are first used and keeps them in your home
      folder. The build failed, or that cache is damaged or can't be written.
    advice: >-
      Set `MIOPEN_USER_DB_PATH` and `MIOPEN_CUSTOM_CACHE_DIR` to a new folder on a local disk. If a header is missing,
      install the C++ library's development package. Check that ROCm supports the GPU, and that torch is built for that
      ROCm.
    links:
      MIOpen's documentation: https://rocm.docs.amd.com/projects/MIOpen/en/latest/

  - kind: collective-failed
    title: The GPUs can't talk to each other
    stages: run
    because_of: [out-of-memory, gpu-fault, no-pcie-atomics, hip-no-binary]
    match:
      - "NCCL error in: "
      - ncclUnhandledCudaError
      - ncclSystemError
      - ncclInternalError
      - ncclInvalidUsage
      - Watchdog caught collective operation timeout
    example: "torch.distributed.DistBackendError: NCCL error in: ProcessGroupNCCL.cpp:1970, unhandled system error"
    meaning: RCCL or NCCL could not connect the GPUs, or one process waited in vain for another.
    advice: >-
      Run with `NCCL_DEBUG=INFO`, and read each process's first warning. Give each process its own GPU, and a container
      `--ipc=host`. If `NCCL_P2P_DISABLE=1` helps, look at the IOMMU's settings, such as `iommu=pt`.
    links:
      RCCL's documentation: https://rocm.docs.amd.com/projects/rccl/en/latest/

  - kind: hip-driver-missing
    title: ROCm's HIP library is not found
    stages: run
    match:
      - HIP runtime library * not available
      - "libamdhip64.so*: cannot open shared object file: No such file or directory"
    example: "dynamic_symbols.c:160: UNAVAILABLE; HIP runtime library 'amdhip64.dll'/'libamdhip64.so' not available"
    meaning: The program does not bring ROCm with it, and the loader can't find or load ROCm's HIP library.
    advice: >-
      Install ROCm with HIP's development package, which alone has the name `libamdhip64.so`, and add `/opt/rocm/lib`
      to `LD_LIBRARY_PATH`. `ldd` on the library shows whether it lacks another.
    links: &rocm
      Installing ROCm: https://rocm.docs.amd.com/projects/install-on-linux/en/latest/
    cases:
      - title: a version is asked for, as in `libamdhip64.so.6`
        when: "libamdhip64.so.{nonzero}: cannot open"
        meaning: The program wants the HIP library of one major version of ROCm, and the loader does not find that.
        advice: >-
          See which you have with `ls /opt/rocm*/lib/libamdhip64.so*`. If it is the same, add its folder to
          `LD_LIBRARY_PATH`. Otherwise install that ROCm, or a build of the program for yours.
      - title: IREE or shortfin finds no `libamdhip64.so`
        when: "search path): *libamdhip64.so: cannot open"
        meaning: >-
          IREE and shortfin open only the name `libamdhip64.so`. ROCm is missing, is not on the loader's path, or has
          only a versioned name such as `libamdhip64.so.7`, as runtime packages and wheels do.
        advice: >-
          Look with `find /opt/rocm* /usr/lib "$VIRTUAL_ENV" -name 'libamdhip64.so*'`. If the plain name is there, add
          its folder to `LD_LIBRARY_PATH`. If only a versioned one is, install HIP's development package, or name it:
          `export IREE_HIP_DYLIB_PATH=file:/path/libamdhip64.so.7`. If none is, install ROCm; without an AMD GPU,
          compile for the CPU and use `--device=local-task`.
      - title: the library is there, and lacks a dependency
        when: [
          "search path): *cannot open shared object", "search path): *version `", "search path): *undefined symbol",
        ]
        meaning: The HIP library was found, and a library that it needs is missing or too old. The log names that one.
        advice: >-
          `ldd /opt/rocm/lib/libamdhip64.so`, with your library's path, lists what is missing. Install that, or add
          its folder to `LD_LIBRARY_PATH`. Keep to one ROCm: a second one or conda's libraries may hide the right file.

  - kind: rocm-not-found
    title: A compiler can't find ROCm
    stages: [install, compile]
    match:
      - "error: cannot find ROCm"
      - "error: cannot find HIP runtime"
      - "error: cannot find device library for"
      - "hip/hip_runtime.h' file not found"
    example: "clang: error: cannot find ROCm device library; provide its path via '--rocm-path'"
    meaning: ROCm's development files are missing, are not in `/opt/rocm`, or are too old for this GPU.
    advice: >-
      Install HIP's development package and `rocm-device-libs`, of a ROCm that supports the GPU. Set `ROCM_PATH` to its
      folder, and use its own `hipcc`.
    links: *rocm

  - kind: driver-missing
    title: Another driver is not found
    stages: run
    match:
      - CUDA driver library * not available
      - Vulkan runtime library not available
      - RCCL runtime library * not available
      - no driver '*' registered
      - System type '*' not known
      - Found no NVIDIA driver on your system
      - NCCL runtime library * not available
    example: "cuda_dynamic_symbols.c:66: UNAVAILABLE; CUDA driver library 'libcuda.so'/'nvcuda.dll' not available"
    meaning: The device's driver is not installed, or the program can't see it.
    advice: Install the GPU's driver. A container must be started with the GPU, as with `--gpus all`.
    links:
      NVIDIA GPUs in containers: https://docs.nvidia.com/datacenter/cloud-native/container-toolkit/latest/install-guide.html
    cases:
      - title: IREE or shortfin has no device of that name
        when: [no driver '*' registered, System type '*' not known]
        meaning: This runtime has no driver of that name.
        advice: >-
          Write `hip` for an AMD GPU, not `rocm`, and `local-task` for the CPU, not `cpu` or `llvm-cpu`.
          `iree-run-module --list_drivers` shows the names. shortfin has none for CUDA or Vulkan.
        links:
          IREE's devices and backends: https://iree.dev/guides/deployment-configurations/
      - title: it is Vulkan's loader
        when: Vulkan runtime library
        advice: >-
          Install the loader and the GPU's Vulkan driver, which on Debian and Ubuntu are `libvulkan1` and
          `mesa-vulkan-drivers`, and check with `vulkaninfo --summary`.
        links:
          IREE on Vulkan: https://iree.dev/guides/deployment-configurations/gpu-vulkan/
      - title: it is RCCL or NCCL
        when: CCL runtime library
        advice: Install RCCL, a part of ROCm, or NVIDIA's NCCL, and add its folder to `LD_LIBRARY_PATH`.
        links: *rocm

  - kind: gpu-permission
    title: You may not open the GPU
    stages: run
    match:
      - /dev/kfd*Permission denied
      - "Unable to open /dev/kfd read-write: Permission denied"
      - "Unable to open /dev/kfd read-write: Operation not permitted"
      - /dev/dri/*Permission denied
      - "Permission denied: '/dev/kfd"
      - is not member of "render" group
      - is not member of "video" group
    example: "Unable to open /dev/kfd read-write: Permission denied"
    meaning: The GPU's device files belong to a group that you are not in.
    advice: >-
      Run `sudo usermod -aG render,video $USER` and log in again. Give a container
      `--device=/dev/kfd --device=/dev/dri` and those groups.
    links: &rocm-groups
      ROCm's prerequisites: https://rocm.docs.amd.com/projects/install-on-linux/en/latest/install/prerequisites.html

  - kind: rocm-not-started
    title: ROCm's runtime does not start
    stages: run
    because_of: [gpu-permission, no-gpu]
    match:
      - Call returned HSA_STATUS_ERROR_OUT_OF_RESOURCES
      - Call returned HSA_STATUS_ERROR
      - hsa api call failure * Call returned {nonzero}
      - hsa api call failure
      - hsa_init failed
      - HSA_STATUS_ERROR_NOT_INITIALIZED
      - hipErrorNotInitialized
      - hipErrorInsufficientDriver
      - ROCm SMI returned {nonzero}
      - RSMI_STATUS_INIT_ERROR
      - AMDSMI_STATUS_INIT_ERROR
      - Unable to open /dev/kfd read-write
    example: "Call returned HSA_STATUS_ERROR_OUT_OF_RESOURCES: The runtime failed to allocate the necessary resources."
    meaning: >-
      The runtime could not open the GPU. It may speak of resources, but memory is seldom the reason: you may not use
      `/dev/kfd`, or the kernel driver does not fit this ROCm or this GPU. Status 4104, or 0x1008, is the same error.
    advice: >-
      If `sudo rocminfo` works, run `sudo usermod -aG render,video $USER` and log in again. If not, read
      `sudo dmesg | grep -i -e amdgpu -e kfd`, and check that ROCm supports the GPU and the kernel.
    links: *rocm-groups

  - kind: no-pcie-atomics
    title: The GPU's slot has no PCIe atomics
    stages: run
    because_of: shared-memory-exceeded
    match:
      - Pcie atomics not enabled, hostcall not supported
      - PCI rejects atomics
      - the operation cannot be performed in the present state
      - hipErrorIllegalState
    example: "RuntimeError: HIP error: the operation cannot be performed in the present state"
    meaning: >-
      Most often, a kernel that can print or assert needs PCIe atomics, and the way from this GPU to the processor has
      none. A slot on the chipset, a riser or a virtual machine does that.
    advice: >-
      Confirm it with `sudo dmesg | grep -i atomic`, or a run with `AMD_LOG_LEVEL=1`. Move the card to a slot that is
      wired to the processor, let the virtual machine pass PCIe atomics on, or try a newer ROCm and program.
    links: *rocm-gpus

  - kind: no-gpu
    title: The GPU is not there
    stages: run
    because_of: gpu-permission
    match:
      - hipErrorNoDevice
      - hipErrorInvalidDevice'
      - CUDA_ERROR_NO_DEVICE
      - no compatible * devices were found
      - No AMDGPU devices found
      - No HIP GPUs are available
      - Requested visible device '*' was
      - device * not found (of * enumerated)
      - "Device '*' not found (available:"
      - Device id * could not be parsed
      - Requested more device ids
      - ROCk module is NOT loaded
      - no ROCm-capable device is detected
      - No CUDA GPUs are available
      - no CUDA-capable device is detected
      - invalid device ordinal
      - ; physical device * invalid
      - "Unable to open /dev/kfd read-write: No such file or directory"
      - "/dev/kfd*: no such file or directory"
      - "/sys/module/amdgpu/*: No such file or directory"
      - amdgpu not found in modules
      - AMDSMI_STATUS_DRIVER_NOT_LOADED
      - "WARNING: No AMD GPUs specified"
    # shortfin indexes its list of devices with `--device_ids`.
    raised_in: get_selected_devices
    example: "ValueError: No AMDGPU devices found/visible"
    meaning: The driver answers, but shows no GPU, or none with that number.
    advice: >-
      See whether `rocminfo` or `nvidia-smi` lists the GPU; if not, load or install its driver. Check the device's
      number against `ROCR_VISIBLE_DEVICES`, `HIP_VISIBLE_DEVICES` and `CUDA_VISIBLE_DEVICES`: the visible GPUs are
      numbered from 0. Give a container `--device=/dev/kfd --device=/dev/dri`.
    links: *rocm-groups
    cases:
      - title: it is one of SHARK's or IREE's tools
        when: &stack [
          iree/, iree\, iree-, iree., iree_, IREE, sharktank, shortfin, shark_turbine, shark-ai, .vmfb, .irpa,
        ]
        advice: >-
          `iree-run-module --list_devices` shows what the runtime sees; if it is nothing, check `rocminfo` and the
          driver. Check `--device_ids` against `ROCR_VISIBLE_DEVICES` and `HIP_VISIBLE_DEVICES`: the visible GPUs are
          numbered from 0. Give a container `--device=/dev/kfd --device=/dev/dri`.
        links: *hip

  - kind: cuda-version-mismatch
    title: The NVIDIA driver or GPU does not fit the program
    stages: run
    match:
      - CUDA_ERROR_UNSUPPORTED_PTX_VERSION
      - CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
      - CUDA driver version is insufficient
      - "CUDA error: no kernel image is available"
      - Driver/library version mismatch
      - "Error: The NVIDIA driver on your system is too old"
    example: "RuntimeError: CUDA error: no kernel image is available for execution on the device"
    meaning: The program was built for a newer driver, or for other GPUs than this one.
    advice: >-
      `nvidia-smi` shows the newest CUDA that the driver takes. Update the driver and restart the machine, or use a
      build for that CUDA and this GPU's architecture.
    links:
      CUDA's compatibility: https://docs.nvidia.com/deploy/cuda-compatibility/

  - kind: torch-without-gpu
    title: This torch is built without GPU support
    stages: [export, run]
    match: Torch not compiled with CUDA enabled
    example: "AssertionError: Torch not compiled with CUDA enabled"
    meaning: The code asks for the device `cuda`, which is torch's name for AMD's GPUs too, and this is a CPU build.
    advice: Use the device `cpu`, or install torch's build for your ROCm or CUDA.
    links: *torch

  - kind: vulkan-error
    title: The Vulkan driver refuses a call
    stages: run
    match:
      - ; VkResult=
      - VK_ERROR_INITIALIZATION_FAILED
      - ERROR_INCOMPATIBLE_DRIVER
      - VK_ERROR_FEATURE_NOT_PRESENT
      - VK_ERROR_EXTENSION_NOT_PRESENT
      - VK_ERROR_UNKNOWN
      - not supported by physical device
      - ; required extension * not available
      - ; no physical devices
    example: "native_executable.cc:157: UNKNOWN; VkResult=4294967283; while invoking native function hal.executable.create"
    meaning: >-
      The GPU's Vulkan driver failed. A large `VkResult` is a negative code without its sign: 4294967283 is -13,
      `VK_ERROR_UNKNOWN`, which drivers give for a kernel that they can't build and for want of memory.
    advice: >-
      Update the GPU's driver, and see that `vulkaninfo --summary` lists the GPU. Use a program that was compiled for
      this GPU's Vulkan features, and try a smaller input, to rule out memory.
    links:
      Vulkan's result codes: https://registry.khronos.org/vulkan/specs/latest/man/html/VkResult.html

  - kind: hip-call-refused
    title: HIP refuses a kernel's launch or a copy
    stages: run
    because_of: shared-memory-exceeded
    match:
      - can't be launched as * blocks of
      - " outside an allocation of"
      - bytes are outside every allocation
      - "_command_buffer.c:*HIP driver error 'hipErrorInvalidValue'"
      - HIP driver error 'hipErrorInvalidConfiguration'
    example: "stream_command_buffer.c:558: INVALID_ARGUMENT; HIP driver error 'hipErrorInvalidValue' (1): invalid argument"
    meaning: >-
      Most often, a kernel was launched with more blocks than HIP allows, which is 65,536 in the second and in the third
      dimension. The number grows with the batch and the length of the prompt, so short requests may still work. A copy
      that goes past the end of its buffer gets the same error.
    advice: >-
      Restart the server, and send shorter prompts or fewer at once; for good, export with smaller batch sizes. Use the
      configuration, weights and `.vmfb` of one export. `AMD_LOG_LEVEL=3` shows the call that was refused, for a report
      to IREE.
    links: *hip

  - kind: gpu-fault
    title: A kernel failed on the GPU
    stages: run
    because_of: hip-call-refused
    match:
      - Memory access fault by GPU
      - HSA_STATUS_ERROR_MEMORY_
      - HSA_STATUS_ERROR_EXCEPTION
      - HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION
      - HW Exception by GPU
      - hipErrorIllegalAddress
      - hipErrorLaunchFailure
      - CUDA_ERROR_ILLEGAL_ADDRESS
      - VK_ERROR_DEVICE_LOST
      - VkResult=4294967292
      - an illegal memory access was encountered
      - device-side assert triggered
      - unspecified launch failure
      - CUDA_ERROR_LAUNCH_FAILED
      - CUDA_ERROR_MISALIGNED_ADDRESS
      - Queue * aborting with error
      - "amdgpu*] *page fault (src_id"
      - "amdgpu*: GPU fault detected"
      - "NVRM: Xid ("
    example: "Memory access fault by GPU node-2 (Agent handle: 0x55d0c8a41e70) on address 0x7f1c2a400000. Reason: Unknown."
    meaning: A kernel went out of bounds or hung.
    advice: >-
      Check the inputs' shapes and indexes, unset `HSA_OVERRIDE_GFX_VERSION`, and read `sudo dmesg`. On AMD's GPUs,
      `AMD_SERIALIZE_KERNEL=3 AMD_LOG_LEVEL=3` shows the kernel, for a report to the program's makers.
    links:
      Debugging with HIP: https://rocm.docs.amd.com/projects/HIP/en/latest/how-to/debugging.html
    cases:
      - title: it is one of SHARK's or IREE's tools
        when: *stack
        meaning: >-
          A kernel went out of bounds or hung. A cache of another shape than the export's does that, and so can a
          compiler's defect.
        advice: >-
          Use the inputs, configuration, weights and `.vmfb` of one export: a page number or a token beyond its range
          does this. Unset `HSA_OVERRIDE_GFX_VERSION`. If the inputs are right, it is a defect to report to IREE;
          `AMD_LOG_LEVEL=3` shows the last kernel that was launched.
        links:
          Debugging IREE on a GPU: https://iree.dev/developers/debugging/gpu/
