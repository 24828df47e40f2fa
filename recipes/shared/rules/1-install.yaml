# pip. docs/manual/explain.md says how a rule is written.
#
# These rules serve any project that has none of its own. So where other programs print a rule's words too, its own
# advice is general, and what is particular to SHARK stands in a case.
format: 1
rules:
  - kind: pip-conflict
    title: pip reports conflicting packages
    stages: install
    match:
      - requires *, but you have * which is incompatible
      - has requirement *, but you have
      - requires *, but you'll have * which is incompatible
      - has requirement *, but you'll have
      - because these package versions have conflicting dependencies
      - ResolutionImpossible
      - No solution found when resolving
      - "error: resolution-too-deep"
      - "VersionConflict: ("
      - dependency resolver does not currently take into account
      - This behaviour is the source of the following dependency conflicts
    example: shark-ai 3.8.0 requires shortfin==3.8.0, but you have shortfin 3.7.0 which is incompatible.
    meaning: >-
      Two packages want different versions of a third. pip may say so and still exit 0, which leaves an environment
      that mixes releases.
    advice: >-
      Install all the packages with one pip command, in a new virtual environment, so that pip can choose versions
      that agree. `pip check` lists what conflicts now.
    links:
      How pip resolves versions: https://pip.pypa.io/en/stable/topics/dependency-resolution/
    cases:
      - title: the packages are SHARK's or IREE's
        when: [
          iree/, iree\, iree-, iree., iree_, IREE, sharktank, shortfin, shark_turbine, shark-ai, .vmfb, .irpa,
        ]
        advice: >-
          Don't mix nightlies with a release, or add packages one by one: [install one release's
          packages](installation.md) with one pip command in a new virtual environment.
          [`guidegen doctor`](installation.md) prints the command that mends this one.
        links: &user-guide
          SHARK's user guide: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/user_guide.md

  - kind: package-not-found
    title: pip finds no such package or version
    stages: install
    because_of: [network-failure, unsupported-python]
    match:
      - Could not find a version that satisfies the requirement {package}
      - No matching distribution found for {package}
      - is not a supported wheel on this platform
    example: "ERROR: Could not find a version that satisfies the requirement shortfin==3.8.1 (from versions: 3.7.0, 3.8.0)"
    meaning: >-
      The index has no wheel of that version for this Python and platform. With `from versions: none`, it has none at
      all, or it answered with an error, which pip does not show.
    advice: >-
      Check the name, and that the package has a wheel for your Python and platform; `pip index versions NAME` lists
      its versions. `--index-url` replaces the usual index, so use `--extra-index-url` to add one. `pip install -vv`
      shows what the index answered.
    links: &pip-install
      pip install: https://pip.pypa.io/en/stable/cli/pip_install/
    cases:
      - title: it is `iree-compiler`, `iree-runtime` or `shark-turbine`
        within: message
        when: [
          requirement iree-compiler, requirement iree-runtime, requirement shark-turbine, requirement shark_turbine,
          found for iree-compiler, found for iree-runtime, found for shark-turbine, found for shark_turbine,
        ]
        advice: These were renamed. Install `iree-base-compiler`, `iree-base-runtime` and `iree-turbine`.
        links:
          IREE's Python packages: https://iree.dev/reference/bindings/python/
      - title: the package is SHARK's or IREE's
        within: message
        when: [
          requirement iree, requirement shark, requirement amdshark, requirement shortfin, found for iree,
          found for shark, found for amdshark, found for shortfin, "iree_*.whl is not", "shortfin-*.whl is not",
        ]
        advice: >-
          Use Python 3.11 on Linux x86-64, and the names and versions that [the install](installation.md) gives: from
          3.9.0, `sharktank` is `amdsharktank`. A nightly needs `--pre` and its `--find-links` page, where old ones
          are removed. `--index-url` replaces the usual index, so add PyTorch's with `--extra-index-url`.
        links: *user-guide

  - kind: index-refuses-file
    title: The index lists a file that it does not give
    stages: install
    match:
      - "ERROR: HTTP error 4* while getting"
      - Could not install requirement * because of HTTP error 4
      - "HTTP status client error (4*) for url (*.whl"
    example: "ERROR: HTTP error 404 while getting https://example.org/nightly/torch-2.9.0.dev1-cp312-none-any.whl"
    meaning: >-
      pip had the address of a wheel, and the server refused it. With 404 or 403 the file is gone, as old nightlies
      are, or a mirror lags behind; with 401 the index wants credentials.
    advice: >-
      Ask for another version; `pip index versions NAME` lists them, given the same index flags. If the address is
      from a requirements file, renew it there. Otherwise try again with `--no-cache-dir`, and without a mirror.
    links: *pip-install

  - kind: unsupported-python
    title: This Python is too old or too new
    stages: [install, export]
    match:
      - requires a different Python
      - Python {version} not yet supported for torch.compile
      - Dynamo is not supported on Python
      - module 'sys' has no attribute 'get_int_max_str_digits'
    example: "RuntimeError: Python 3.12+ not yet supported for torch.compile"
    meaning: A package does not support this Python. torch's tracer, for one, lags behind new Pythons.
    advice: Make a new virtual environment with a Python that the package supports, as in `python3.11 -m venv .venv`.
    links: &venv
      Python's virtual environments: https://docs.python.org/3/library/venv.html
    cases:
      - title: "`sys` lacks `get_int_max_str_digits`"
        when: get_int_max_str_digits
        meaning: This Python is older than 3.11.0, as is the release candidate in Ubuntu 22.04's package `python3.11`.
        advice: Get a final Python 3.11 with conda or uv, and make a new virtual environment with it.

  - kind: damaged-environment
    title: pip can't remove or read an installed package
    stages: install
    match:
      - "error: uninstall-no-record-file"
      - "error: uninstall-distutils-installed-package"
      - "ERROR: Cannot uninstall "
      - "error: invalid-installed-package"
    example: "ERROR: Cannot uninstall numpy 1.26.4, RECORD file not found."
    meaning: The system's package manager or conda installed that package, or an earlier install broke off.
    advice: Make a new virtual environment, without `--system-site-packages`, and install there.
    links: *venv

  - kind: no-virtual-environment
    title: pip refuses to change the system's Python
    stages: install
    match:
      - "error: externally-managed-environment"
      - The virtual environment was not created successfully because ensurepip
      - Could not find an activated virtualenv
    example: "error: externally-managed-environment"
    meaning: No virtual environment is active, or this Python can't make one.
    advice: >-
      Run `python3 -m venv .venv` and `source .venv/bin/activate` first. On Debian and Ubuntu that needs the package
      `python3-venv`.
    links: *venv

  - kind: wheel-build-failed
    title: pip tried to build a package from source
    stages: install
    role: wrapper
    match:
      - Failed building wheel for {package}
      - Could not build wheels for
      - Failed to build installable wheels
      - "error: metadata-generation-failed"
      - "error: subprocess-exited-with-error"
      - "ERROR: Command errored out with exit status"
      - "error: command '*' failed with exit"
      - "error: legacy-install-failure"
    example: "ERROR: Failed building wheel for tokenizers"
    meaning: There is no ready wheel for this Python and platform, so pip ran the package's own build, which failed.
    advice: >-
      Upgrade pip, and use a Python for which the package has wheels, such as 3.11. With `--only-binary=:all:`, pip
      takes only versions that have one.
    links: *pip-install

  - kind: damaged-download
    title: A downloaded file is incomplete or changed
    stages: [install, download]
    match:
      - DO NOT MATCH THE HASHES
      - "Consistency check failed: "
      - Wheel '*' located at * is invalid
      - Hash mismatch for
      - has an invalid wheel
      - computed checksum did NOT match
      - "BadZipFile: "
      - "gzip: *: unexpected end of file"
    example: "OSError: Consistency check failed: file should be of size 2200119864 but has size 1048576 (model.safetensors)."
    meaning: >-
      The file's size or hash is not the one that was announced. Most often the transfer broke off, or a proxy or a
      cache kept a part of it.
    advice: >-
      Delete the file and download it again: with `hf download`, add `--force-download`. Check the free disk and any
      proxy.
    links:
      Downloading from Hugging Face: https://huggingface.co/docs/huggingface_hub/guides/download
    cases:
      - title: pip or uv was installing
        when: [MATCH THE HASHES, located at * is invalid, Hash mismatch for, has an invalid wheel]
        advice: >-
          Run `pip cache purge` and install again, with `--no-cache-dir --timeout 120`. If the hash is wrong in the
          same way twice, don't use the file: your requirements or your mirror name another.
        links:
          pip's cache: https://pip.pypa.io/en/stable/topics/caching/
