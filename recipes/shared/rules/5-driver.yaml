# The GPU's kernel driver: its install, and what it writes to `dmesg` and the journal.
format: 1
rules:
  - kind: driver-install-failed
    title: The GPU's kernel driver can't be built or loaded
    stages: [install, run]
    match:
      - Bad return status for module build on kernel
      - Your kernel headers for kernel * cannot be found
      - amdgpu dkms failed for running kernel
      - error processing package *-dkms
      - could not insert 'amdgpu'
      - Module amdgpu not found in directory
    example: "Error! Bad return status for module build on kernel: 6.8.0-45-generic (x86_64)"
    meaning: DKMS builds the driver for each kernel. This kernel is too new for the driver, or its headers are missing.
    advice: >-
      Compare `uname -r` with the kernels that this ROCm supports, and install the kernel's headers and extra modules.
      The `make.log` under `/var/lib/dkms` has the compiler's error. On a newer kernel, take a newer ROCm, or use the
      kernel's own driver with `amdgpu-install --no-dkms`.
    links: &supported
      The systems that ROCm supports: https://rocm.docs.amd.com/projects/install-on-linux/en/latest/reference/system-requirements.html
    cases:
      - title: Secure Boot rejects it
        within: message
        when: [Key was rejected, Required key not available]
        advice: Enrol the key that signed the module with `mokutil --import`, or switch Secure Boot off, and reboot.

  - kind: gpu-hardware-error
    title: The GPU reports a hardware error
    stages: run
    match:
      - uncorrectable hardware error
      - "amdgpu*[Hardware Error]"
      - "PCIe Bus Error: severity=Uncorrect"
      - device lost from bus
      - GPU has fallen off the bus
      - GPU over temperature range
      - uncorrectable ECC error
      - hipErrorECCNotCorrectable
    example: "amdgpu 0000:46:00.0: {1}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!"
    meaning: The GPU's memory, link, power or cooling failed. Work that was on the GPU is lost.
    advice: >-
      Reboot, and update the driver and the firmware. If it comes back, check the card's seat, power and cooling, and
      give the kernel's log to the machine's maker or its administrator: the hardware may need replacing.
    links: &ras
      The kernel's amdgpu driver: https://docs.kernel.org/gpu/amdgpu/index.html

  - kind: gpu-not-initialized
    title: The kernel driver can't start the GPU
    stages: run
    because_of: [gpu-hardware-error, gpu-hang]
    match:
      - Direct firmware load for amdgpu/* failed
      - invalid ip discovery binary
      - PSP firmware loading failed
      - _init of IP block * failed
      - amdgpu_device_ip_init failed
      - Fatal error during GPU init
      - "amdgpu: probe of * failed with error"
      - probe with driver amdgpu failed
      - "kfd*: * not supported in kfd"
      - "kfd*: device * NOT added"
    example: "amdgpu 0000:03:00.0: amdgpu: Fatal error during GPU init"
    meaning: The driver or its firmware is older than the GPU, or the GPU was not in a clean state. ROCm won't list it.
    advice: >-
      Install the amdgpu driver and firmware of a ROCm that supports this GPU and this kernel, then switch the machine
      off and on. In the BIOS, enable decoding above 4 GB. A virtual machine needs a GPU that its host has reset.
    links: *supported

  - kind: gpu-hang
    title: The GPU hung, and the driver resets it
    stages: run
    because_of: gpu-hardware-error
    match:
      - ring * timeout, *signaled seq
      - ring * timeout, but soft recovered
      - MES failed to respon
      - MES might be in unrecoverable state
      - qcm fence wait loop timeout expired
      - queue preemption time out
      - Waiting for fences timed out
      - GPU reset begin
      - VRAM is lost due to GPU reset
    example: "amdgpu 0000:03:00.0: amdgpu: ring comp_1.1.1 timeout, signaled seq=7091, emitted seq=7093"
    meaning: Work on the GPU did not end in time. A reset takes the memory of every program on that GPU with it.
    advice: >-
      Restart the program, and reboot if the GPU stays away. Unset `HSA_OVERRIDE_GFX_VERSION`, undo any overclocking,
      and update the kernel, the amdgpu driver and its firmware. If one input always does it, report that with the
      kernel's log.
    links: *ras

  - kind: kernel-error
    title: The kernel's log has another error
    stages: run
    role: wrapper
    match:
      - "[amdgpu]] *ERROR"
      - "[drm] *ERROR"
      - "[drm ERROR"
      - "amdgpu: failed to"
      - "WARNING: CPU: * PID: * at *amdgpu"
      - "BUG: kernel NULL pointer dereference"
      - "BUG: unable to handle"
      - "BUG: soft lockup"
      - kernel BUG at
      - Kernel panic - not syncing
      - "INFO: task * blocked for more than"
      - "AMD-Vi: Event logged [IO_PAGE_FAULT"
    example: "[drm:amdgpu_mes_reg_write_reg_wait [amdgpu]] *ERROR* failed to reg_write_reg_wait"
    meaning: The kernel or one of its drivers failed, in a way that no rule knows.
    advice: >-
      Explain the whole log of this boot, `sudo dmesg | guidegen explain -`, since the first error counts. Reboot, and
      use a kernel, driver and firmware that belong together. If it comes back, send that log to the driver's makers.
    links: *ras
