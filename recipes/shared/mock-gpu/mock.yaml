# A libamdhip64.so for hosts with no AMD GPU. It has devices and memory, loads code objects, and runs no kernel.
# mock.h says what it refuses, and docs/manual/rehearsals.md how a rehearsal uses it.
format: 1
files: [mock.h, devices.c, ledger.c, memory.c, kernels.c, streams.c]
commands: cc
# IREE unloads the library with each driver. With nodelete, the process keeps its place in the ledger.
build: cc -std=gnu11 -O2 -shared -fPIC -pthread -fvisibility=hidden -Wl,-z,nodelete -o libamdhip64.so *.c
enter: |
  export LD_LIBRARY_PATH="$GUIDEGEN_MOCK${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  unset IREE_HIP_DYLIB_PATH ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES
# Some releases of shortfin log a failed call, and reply with token 0 all the same, as the mock always does.
errors: ["mock GPU: hipError", Fatal error in prefetch invocation]

# `memory` is that of the smallest card that the target's title names. MACHINE is LLVM's EF_AMDGPU_MACH for the
# architecture, SHARED the bytes of shared memory that a block may use, and WAVE the threads of a wavefront.
cards:
  gfx90a: {memory: 64GiB, facts: {MACHINE: "0x3f", SHARED: 65536, WAVE: 64}}
  gfx942: {memory: 192GiB, facts: {MACHINE: "0x4c", SHARED: 65536, WAVE: 64}}
  gfx950: {memory: 288GiB, facts: {MACHINE: "0x4f", SHARED: 163840, WAVE: 64}}
  gfx1100: {memory: 20GiB, facts: {MACHINE: "0x41", SHARED: 65536, WAVE: 32}}
  gfx1201: {memory: 16GiB, facts: {MACHINE: "0x4e", SHARED: 65536, WAVE: 32}}
