# What any command can meet.
format: 1
rules:
  - kind: disk-full
    title: The disk is full
    match:
      - No space left on device
      - Disk quota exceeded
      - There is not enough space on the disk
      - "] File too large"
      - "error: File too large"
      - File size limit exceeded
      - out of disk space
      - "curl: (23)"
    example: "OSError: [Errno 28] No space left on device"
    meaning: A write failed for lack of room or at a limit. Whatever was being written is now cut short.
    advice: >-
      See `df -h . /tmp ~/.cache`. `TMPDIR` moves pip's scratch files and `HF_HOME` the downloads;
      [`guidegen cache`](installation.md) shows what runs have kept. Then repeat the step.
    links:
      df(1): https://man7.org/linux/man-pages/man1/df.1.html

  - kind: command-not-found
    title: A command is not found
    match:
      - ": {command}: command not found"
      - "command not found: {command}"
      - "^{command}: command not found"
      - "sh: *: {command}: not found"
      - Command '{command}' not found
      - "'{command}' is not recognized as"
      - "fish: Unknown command: {command}"
    example: "bash: line 1: iree-compile: command not found"
    meaning: >-
      The program is not on `PATH`. If its name starts with `--`, the line before it lacks its closing backslash.
    advice: Activate the virtual environment in this shell, or install the program.
    links:
      Python's virtual environments: https://docs.python.org/3/library/venv.html
    cases:
      - &hub
        title: it is Hugging Face's client
        within: message
        when: [
          "huggingface-cli: error", "hf: error", "huggingface-cli: command not found", "hf: command not found",
          "not found: hf", "not found: huggingface-cli", Command 'hf' not found,
        ]
        meaning: The installed `huggingface_hub` is missing, too old or too new for this command.
        advice: >-
          Activate the virtual environment, run `pip install --upgrade huggingface_hub`, and write `hf download`. `hf`
          came in 0.34, and `huggingface-cli`, whose early versions had no `download`, is gone from 1.0.
        links:
          Hugging Face's client: https://huggingface.co/docs/huggingface_hub/guides/cli
      - title: it is one of IREE's tools
        within: message
        when: [
          "iree-*: command not found", "not found: iree-", "'iree-*' is not recognized", Command 'iree-,
          "iree-*: not found",
        ]
        advice: >-
          Run `source .venv/bin/activate` in this shell. `iree-compile` comes with `iree-base-compiler`, and
          `iree-run-module` with `iree-base-runtime`; [the install](installation.md) has both. A name that starts with
          `--` means that the line before lacks its backslash.
        links:
          IREE's Python packages: https://iree.dev/reference/bindings/python/

  - kind: unrecognized-arguments
    title: A program does not take these arguments
    stages: [download, export, run]
    match:
      - "error: unrecognized arguments: {argument}"
      - "error: ambiguous option: {argument}"
      - "error: argument {argument}: "
      - "error: the following arguments are required"
      - "error: one of the arguments * is required"
      - "Error: No such option"
      - flag '{argument}' not recognized
      - "flags.c:*: INVALID_ARGUMENT;"
      - "error: invalid choice: "
      - "Error: No such command"
      - "Error: Missing option"
      - "Error: Invalid value for"
    example: "server.py: error: unrecognized arguments: --isolation per_call"
    meaning: >-
      The command was written for another version of the program. An unset variable can also leave a flag without its
      value.
    advice: Compare the command with the program's `--help`, and use the version that it was written for.
    links:
      How Python programs read flags: https://docs.python.org/3/library/argparse.html
    cases:
      - title: a compiler's flag is given to the runtime
        within: message
        when: [flag 'iree-, flag 'mlir-]
        meaning: The runtime's tools do not take the compiler's flags.
        advice: >-
          Flags that start with `--iree-` are the compiler's: give them to `iree-compile`, and run its `.vmfb` with
          `--device=`. `iree-run-mlir` takes each after `--Xcompiler`, as in `--Xcompiler,iree-hal-target-device=hip`.
        links: &tools
          IREE's tools: https://iree.dev/developers/general/developer-overview/
      - title: it is another flag of IREE's runtime
        within: message
        when: [flag '*' not recognized, "flags.c:"]
        advice: >-
          See the tool's `--help`. The runtime's flags are written with `_` and `=`. Older guides have
          `--module_file`, `--entry_function`, `--function_input` and `--driver`, which are now `--module`,
          `--function`, `--input` and `--device`.
        links: *tools
      - *hub
      - title: it is sharktank or shortfin
        when: [sharktank, shortfin, export_paged_llm, --vmfb, --irpa-file, --isolation]
        meaning: >-
          The command was written for another release. `--bs` became `--bs-prefill` and `--bs-decode`, for one, and
          `--isolation` became `--program_isolation`. An unset variable can also leave a flag without its value.
        advice: Take the command from the guide's page for your release, or see the program's `--help`.
        links: &serving
          SHARK's guide to serving Llama: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/shortfin/llm/user/llama_serving.md

  - kind: not-json
    title: A file or a reply is not JSON
    match: "Expecting value: line 1 column 1 (char 0)"
    example: "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)"
    meaning: What was read as JSON is empty, or is other text, such as a page about an error.
    advice: >-
      Look at how it begins, with `head -c 300 FILE`, or `curl -i` for a reply. If it is a file, download or
      write it again. If it is a reply, the cause is in the server's log.
    links:
      Python's json module: https://docs.python.org/3/library/json.html#json.JSONDecodeError

  - kind: missing-file
    title: A file is not there
    match:
      - No such file or directory
      - "FileNotFoundError: "
      - NOT_FOUND; failed to open file
      - The system cannot find the * specified
      - Model config not found at
    example: "error opening input file: cannot open input file 'model.mlir': No such file or directory"
    meaning: An earlier step failed or wrote elsewhere, this is another folder, or a variable in the path is unset.
    advice: >-
      Check the path and the current folder, with `ls` and `pwd`. A new shell has none of the earlier steps'
      variables.
    links:
      path_resolution(7): https://man7.org/linux/man-pages/man7/path_resolution.7.html
    cases:
      - title: shortfin's server looks for a tokenizer
        when: [shortfin_apps/llm/components/tokenizer, shortfin_apps/llm/components/lifecycle]
        advice: Check the paths. The LLM server also wants `tokenizer_config.json` beside `tokenizer.json`.
        links: *serving
      - title: a compiler misses a header
        within: message
        when: [".h: No such file", ".hpp: No such file"]
        meaning: Something is being built from source, and a library's headers are not installed.
        advice: >-
          Install that library's development package, such as `python3-dev` for `Python.h`. If pip started the build,
          use a Python for which the package has wheels.
      - title: it is a download's `.incomplete` or `.lock` file
        within: message
        when: [.incomplete, ".lock'"]
        meaning: Two downloads shared a folder, or on Windows the path is too long.
        advice: Run one download at a time, into a folder with a short path, and upgrade `huggingface_hub`.

  - kind: permission-denied
    title: A file may not be read or written
    because_of: gpu-permission
    match:
      - "] Permission denied"
      - ": Permission denied"
      - ": PERMISSION_DENIED;"
      - Read-only file system
    example: "PermissionError: [Errno 13] Permission denied: '/data/model.irpa'"
    meaning: The file or folder is another user's, or its file system is read-only.
    advice: >-
      Work in a folder of your own; `ls -ld` shows whose this one is. `HF_HOME` moves Hugging Face's cache. Do not run
      pip with `sudo`.
    links:
      path_resolution(7): https://man7.org/linux/man-pages/man7/path_resolution.7.html

  - kind: file-in-use
    title: Another program holds a file
    match:
      - because it is being used by another process
      - Text file busy
      - Could not get lock /var/lib/
    example: "PermissionError: [WinError 32] The process cannot access the file because it is being used by another process"
    meaning: An earlier run, a second download or install, or a virus scanner has the file open.
    advice: Let that program end, or stop it, and repeat the step. On Linux, `fuser -v FILE` names it.
    links:
      fuser(1): https://man7.org/linux/man-pages/man1/fuser.1.html

  - kind: system-packages-conflict
    title: The system's package manager can't install this
    stages: install
    match:
      - "Depends: * but it is not"
      - "Depends: * but * is to be installed"
      - The following packages have unmet dependencies
      - you have held broken packages
      - "E: Unable to locate package"
      - trying to overwrite '*', which is also in package
    example: "E: Unable to correct problems, you have held broken packages."
    meaning: The repository is for another version of the distribution, or packages from two sources are mixed.
    advice: >-
      Check that the repository is the one for `lsb_release -c`, and run `sudo apt update`. `apt policy PACKAGE` shows
      where each version comes from; remove an older install of the same software first.
    links:
      apt(8): https://manpages.debian.org/apt/apt.8

  - kind: too-many-files
    title: A limit on open files or threads is reached
    match:
      - Too many open files
      - out of file descriptors
      - can't start new thread
    example: "OSError: [Errno 24] Too many open files"
    meaning: The shell, the container or the job allows fewer than the program uses.
    advice: Raise the limit in this shell, as with `ulimit -n 65536` for files, and start the program again.
    links:
      getrlimit(2): https://man7.org/linux/man-pages/man2/getrlimit.2.html

  - kind: shell-error
    title: The shell can't run a line
    match:
      - ": {variable}: unbound variable"
      - syntax error near unexpected token
      - unexpected EOF while looking for matching
      - "syntax error: unexpected end of file"
      - "$'\\r': command not found"
      - ": source: not found"
      - ": bad substitution"
    example: "run.sh: line 12: MODEL_DIR: unbound variable"
    meaning: >-
      A variable is unset, the command was copied in part, or the script has Windows line ends or is not run by bash.
    advice: Copy the whole block again, and run the steps in order in one bash.
    links:
      Bash's manual: https://www.gnu.org/software/bash/manual/bash.html
