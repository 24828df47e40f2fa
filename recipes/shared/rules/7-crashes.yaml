# Programs that die.
format: 1
rules:
  - kind: illegal-instruction
    title: The code is for another processor
    stages: run
    role: crash
    match:
      - Illegal instruction (core dumped)
      - "Fatal Python error: Illegal instruction"
      - ": line *: * Illegal instruction"
      - ^Illegal instruction$
      - Signals.SIGILL
      - received signal SIGILL
      - "traps: * trap invalid opcode"
    example: Illegal instruction (core dumped)
    meaning: The program uses instructions that this processor lacks.
    advice: >-
      Build it on the machine that runs it, or use a build for an older processor. `lscpu` lists this one's features.
    links:
      lscpu(1): https://man7.org/linux/man-pages/man1/lscpu.1.html
    cases:
      - title: it is one of SHARK's or IREE's tools
        when: &stack [
          iree/, iree\, iree-, iree., iree_, IREE, sharktank, shortfin, shark_turbine, shark-ai, .vmfb, .irpa,
        ]
        meaning: >-
          A file that is compiled with `--iree-llvmcpu-target-cpu=host` runs only on processors like the one that
          compiled it.
        advice: Compile on the machine that runs it, or name the older processor as the target.
        links:
          IREE on the CPU: https://iree.dev/guides/deployment-configurations/cpu/

  - kind: killed
    title: The process was killed, probably for memory
    role: crash
    because_of: out-of-memory
    match:
      - ^Killed$
      - "^Killed*%|"
      - "^Killed: 9"
      - ": line *: * Killed  "
      - ": line *: * Killed$"
      - "^[*]+ *Killed  "
      - "sh: killed  "
      - died with <Signals.SIGKILL
      - exit code 137
      - exit status 137
      - "Error code: -9$"
      - terminated with signal SIGKILL
    example: "run.sh: line 9: 41872 Killed                  python -m sharktank.examples.export_paged_llm_v1"
    meaning: >-
      It got SIGKILL, and so printed no error. That nearly always comes from the kernel or a container's limit, when
      memory runs out.
    advice: >-
      Confirm it with `dmesg | grep -i 'out of memory'`. Give the job more memory or swap, run less beside it, or use
      a smaller model or input.
    links:
      dmesg(1): https://man7.org/linux/man-pages/man1/dmesg.1.html

  - kind: sanitizer-report
    title: A sanitizer found a fault in native code
    match:
      - "ERROR: AddressSanitizer: "
      - "ERROR: HWAddressSanitizer: "
      - "ERROR: UndefinedBehaviorSanitizer: "
      - "ERROR: ThreadSanitizer: "
      - "ERROR: LeakSanitizer: "
      - "WARNING: ThreadSanitizer: "
      - "WARNING: MemorySanitizer: "
      - ".c*: runtime error: "
      - ".h:*: runtime error: "
      - == Invalid read of size
      - == Invalid write of size
      - "SUMMARY: *Sanitizer: "
      - Sanitizer:DEADLYSIGNAL
    example: "==4117==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010"
    meaning: >-
      The program used memory wrongly, raced or leaked. That is a defect in the code of the first frames below this
      line.
    advice: >-
      Report it to the makers of the library in those frames, with the whole of the sanitizer's report, the command
      and the input. With `llvm-symbolizer` on `PATH`, the frames have names.
    links:
      AddressSanitizer: https://clang.llvm.org/docs/AddressSanitizer.html

  - kind: process-crash
    title: A program crashes
    role: crash
    because_of: [compiler-crash, gpu-fault, out-of-memory, illegal-instruction, sanitizer-report]
    match:
      - "free(): invalid"
      - "free(): double free"
      - "free(): corrupted"
      - "malloc(): "
      - "realloc(): invalid"
      - "munmap_chunk(): "
      - "malloc_consolidate(): "
      - corrupted size vs. prev_size
      - corrupted double-linked list
      - stack smashing detected
      - buffer overflow detected
      - pointer being freed was not allocated
      - "Fatal Python error: "
      - "^what(): "
      - terminate called after throwing
      - terminate called without an active exception
      - double free or corruption
      - ^Segmentation fault
      - ": line *: * Segmentation fault"
      - ": segmentation fault"
      - ^Aborted$
      - ": line *: * Aborted  "
      - ^Bus error
      - (core dumped)
      - Signals.SIGSEGV
      - Signals.SIGABRT
      - exit code 139
      - "Windows fatal exception: "
      - Unhandled exception at 0x
      - received signal SIGSEGV
      - received signal SIGABRT
      - received signal SIGBUS
      - received signal SIGFPE
      - terminated with signal SIG
      - stop reason = signal SIG
      - stop reason = EXC_BAD_
      - Caught signal 11
      - "Abort trap: 6"
      - Trace/BPT trap
      - Trace/breakpoint trap$
      - ^Floating point exception
      - "sh: abort  "
      - "sh: bus error  "
      - exit code 134
      - exit code -1073741819
      - "Error code: -11$"
      - "Error code: 3221225477"
      - "]: segfault at * ip "
      - "traps: * general protection"
    example: Segmentation fault (core dumped)
    meaning: Native code died.
    advice: >-
      Mend any error before the crash. With `PYTHONFAULTHANDLER=1` Python shows where it was, and
      `gdb -ex run -ex bt --args COMMAND` shows the library. Report it to that library's makers, with those frames,
      the command and the versions.
    links:
      Python's faulthandler: https://docs.python.org/3/library/faulthandler.html
    cases:
      - title: Python was already exiting
        when: [
          global import state already initialized, "runtime state: finalizing", at interpreter shutdown,
          Py_FinalizeEx, __run_exit_handlers,
        ]
        meaning: The script had finished, and a native library crashed while Python shut down.
        advice: >-
          The output before the crash is most likely whole: check it. Delete the native library's objects and call
          `gc.collect()` before the script ends, or keep them inside a function. Report it to that library's makers.
      - title: the C library found its heap damaged
        when: [
          "free(): ", "malloc(): ", "realloc(): ", munmap_chunk, malloc_consolidate, corrupted size, corrupted double,
          double free or corruption,
        ]
        meaning: Native code wrote outside its memory, or freed it twice, some time before this line.
        advice: >-
          Check that the inputs have the shapes and types that the program expects. Run it under valgrind, or a build
          with AddressSanitizer, to find the write, and report the defect to the makers of that code.
        links:
          Valgrind: https://valgrind.org/docs/manual/quick-start.html
      - title: it is one of SHARK's or IREE's tools
        when: *stack
        meaning: >-
          Native code died. A file from another release's compiler, or a defect of the compiler or the runtime, is the
          usual reason.
        advice: >-
          Mend any error before the crash. Run a `.vmfb` with the runtime of its compiler's version, and with the
          inputs of its signature. If it remains, report it to IREE with the input, the commands and the frames from
          `gdb -ex run -ex bt --args COMMAND`.
        links:
          IREE's issues: https://github.com/iree-org/iree/issues

  - kind: time-limit
    title: A scheduler ended the job at its time limit
    role: crash
    match:
      - CANCELLED AT * DUE TO TIME LIMIT
      - has exceeded the maximum execution time
    example: "slurmstepd: error: *** JOB 4117 ON gpu-03 CANCELLED AT 2026-03-02T10:15:00 DUE TO TIME LIMIT ***"
    meaning: The job needed longer than it was given, or it hung.
    advice: See what it printed last. If it was still at work, ask for more time.
    links:
      Slurm's sbatch: https://slurm.schedmd.com/sbatch.html
