# Environments that lack or mix packages.
format: 1
rules:
  - kind: missing-module
    title: A Python module is missing
    stages: [install, export, run]
    match:
      - No module named '{module}'
      - ": No module named {module}"
      - "ImportError: * requires the * library but it was not found"
      - No package metadata was found for {module}
    example: "ModuleNotFoundError: No module named 'wave_lang'"
    meaning: The module is not in the active environment.
    advice: >-
      Activate the virtual environment, and install the package that holds the module with `python -m pip install`,
      which uses this very Python.
    links:
      Python's virtual environments: https://docs.python.org/3/library/venv.html
    cases:
      - title: it is `shark_turbine`
        within: message
        when: [module named 'shark_turbine, module named shark_turbine]
        meaning: The package was renamed to `iree-turbine`, and its module to `iree.turbine`.
        advice: >-
          Don't install `shark-turbine`: it is abandoned, and clashes with its successor. Run
          `pip install iree-turbine`, and change `shark_turbine` to `iree.turbine` in the imports.
        links: &turbine
          IREE's guide to PyTorch: https://iree.dev/guides/ml-frameworks/pytorch/
      - title: it is `sharktank` or `amdsharktank`
        within: message
        when: [module named 'sharktank, module named sharktank, module named 'amdsharktank, module named amdsharktank]
        meaning: The package is not installed under this name, which changed in 3.9.0.
        advice: >-
          Activate the virtual environment. Write `amdsharktank` in commands and imports from 3.9.0 on, and
          `sharktank` before. If neither is there, [install one release's packages](installation.md) with one pip
          command in a new virtual environment.
        links: &user-guide
          SHARK's user guide: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/user_guide.md
      - title: it is a module of `iree`
        within: message
        when: [module named 'iree, module named iree]
        advice: >-
          `iree.compiler` and `iree.build` come from `iree-base-compiler`, `iree.runtime` from `iree-base-runtime`,
          and `iree.turbine` from `iree-turbine`. Uninstall `iree-compiler`, `iree-runtime` and `shark-turbine`, their
          old names, and install those three at one version with `pip install --force-reinstall`. A build from source
          needs its `.env` in `PYTHONPATH`.
        links: &iree-packages
          IREE's Python packages: https://iree.dev/reference/bindings/python/
      - title: it is `wave_lang`
        within: message
        when: [module named 'wave_lang, module named wave_lang]
        advice: >-
          Run `pip install wave-lang==VERSION`, with sharktank's version. sharktank imports it from 3.7 on, and does
          not declare it.
        links: *user-guide
      - title: it is a part of torch or of another installed package
        within: message
        when: [
          module named 'torch., module named torch., module named 'transformers., module named transformers.,
          module named 'diffusers., module named diffusers., module named 'huggingface_hub.,
          module named huggingface_hub., module named 'numpy., module named numpy.,
        ]
        meaning: The package is there, in a version that is too old or too new to have this module.
        advice: >-
          Upgrade or downgrade that package to the version that the importing code was written for; its requirements
          name it. Installing it again changes nothing.
        links: &resolution
          How pip resolves versions: https://pip.pypa.io/en/stable/topics/dependency-resolution/
      - title: it is `distutils` or `pkg_resources`
        within: message
        when: [
          module named 'distutils, module named distutils, module named 'pkg_resources, module named pkg_resources,
        ]
        advice: Run `pip install 'setuptools<80'`. Python 3.12 and later no longer bring these.
      - title: sharktank or shortfin imports it
        when: &stack [
          iree/, iree\, iree-, iree., iree_, IREE, sharktank, shortfin, shark_turbine, shark-ai, .vmfb, .irpa,
        ]
        advice: >-
          Activate the virtual environment, and add the package with `pip install`. sharktank does not declare torch,
          diffusers or, in some releases, pytest, and the servers need `shortfin[apps]`. [The
          install](installation.md) lists them all.
        links: *user-guide

  - kind: exporter-compiler-mismatch
    title: The compiler's Python bindings are too new for the exporter
    stages: export
    match:
      - type object '*Type' has no attribute 'isinstance'
      - type object '*Attr' has no attribute 'isinstance'
    example: "AttributeError: type object 'IntegerType' has no attribute 'isinstance'"
    meaning: >-
      iree-turbine 3.9.0 and earlier call a method that `iree-base-compiler` dropped in 3.11.0. Nothing pins the
      compiler, so pip takes the newest unless it is told.
    advice: >-
      Install the compiler of the exporter's release, as in
      `pip install iree-base-compiler==3.9.0 iree-base-runtime==3.9.0` beside `iree-turbine` 3.9.0, and export again.
    links: *iree-packages

  - kind: incompatible-packages
    title: One package calls another in a way that it does not offer
    stages: [export, run]
    match:
      - "ImportError: cannot import name '{name}' from"
      - "AttributeError: module 'iree* has no attribute"
      - "AttributeError: module 'torch* has no attribute"
      - "AttributeError: module 'numpy* has no attribute"
      - "TypeError: *(): incompatible function arguments"
      - "ImportError: *: undefined symbol:"
      - "ImportError: * is required for a normal functioning of this module"
      - numpy.dtype size changed, may indicate binary incompatibility
      - "RuntimeError: Numpy is not available"
      - operator torchvision::nms does not exist
      - module compiled against ABI version
      - module compiled against API version
      - _ARRAY_API not found
      - numpy.core.* failed to import
      - numpy._core.* failed to import
      - was removed in the NumPy 2
      - "AttributeError: module 'huggingface_hub* has no attribute"
      - "AttributeError: module 'transformers* has no attribute"
      - "AttributeError: module 'shortfin* has no attribute"
      - "AttributeError: '_OpNamespace' * has no attribute"
      - "symbol lookup error: "
      - "TypeError: *() got an unexpected keyword argument"
    example: "ImportError: cannot import name 'dynamic_dim' from 'torch.export'"
    meaning: The packages were made for other versions of each other.
    advice: >-
      The message names one package, and the last frame above it the other. Install both with one pip command in a new
      virtual environment, at versions of about the same date; `pip check` shows the conflicts that they declare. If the
      last frame is your own code, correct the call.
    links: *resolution
    cases:
      - title: NumPy is named
        when: [
          compiled against A, _ARRAY_API, numpy.core, numpy._core, numpy.dtype size, Numpy is not available,
          module 'numpy', NumPy 2,
        ]
        meaning: A package was built for another major version of NumPy.
        advice: >-
          Upgrade the package in the last frame to a build for NumPy 2, or run `pip install 'numpy<2'`. If the module
          wants a newer NumPy than you have, upgrade NumPy.
        links:
          NumPy's import errors: https://numpy.org/doc/stable/user/troubleshooting-importerror.html
      - title: the name is missing from `huggingface_hub`
        within: message
        when: [from 'huggingface_hub, module 'huggingface_hub]
        advice: >-
          Upgrade the package that imports it, such as diffusers or transformers, together with `huggingface_hub`. For
          `cached_download`, `pip install 'huggingface_hub<0.26'` also does.
        links: *resolution
      - title: torchvision or torchaudio is named
        when: [torchvision, torchaudio]
        advice: >-
          Install torch, torchvision and torchaudio with one pip command from one index, or uninstall the two if you
          don't use them.
        links:
          PyTorch's builds: https://pytorch.org/get-started/locally/
      - title: "`shark_turbine` is in the traceback"
        when: shark_turbine
        advice: >-
          Run `pip uninstall shark-turbine iree-compiler iree-runtime`, install `iree-turbine`, and import
          `iree.turbine`. The old package was made for a much older torch.
        links: *turbine
      - title: it is one of SHARK's or IREE's tools
        when: *stack
        meaning: >-
          The packages were made for other versions of each other. Most often torch or IREE is newer than sharktank or
          iree-turbine.
        advice: >-
          Pin torch too: [install one release's packages](installation.md) with one pip command in a new virtual
          environment. Uninstall `iree-compiler` and `iree-runtime` if they are there, and unset `PYTHONPATH` if it
          leads to a build from source, or rebuild that.
        links: *user-guide

  - kind: registered-twice
    title: Two packages register the same thing
    stages: [install, export, run]
    match:
      - Only a single TORCH_LIBRARY can be used
      - duplicate registrations for
      - Tried to register an operator * multiple times
      - "generic_type: type * is already registered"
      - Option '*' registered more than once
      - inconsistency in registered CommandLine options
    example: "RuntimeError: duplicate registrations for aten.linspace.default"
    meaning: >-
      One library is loaded twice, under two names or from two places, or a package adds to torch what this newer
      torch has already.
    advice: >-
      See with `pip list` whether the package in the traceback is installed twice, and unset `PYTHONPATH`. Otherwise
      upgrade it, or install the torch that it was made for, in a new virtual environment.
    links: *resolution
    cases:
      - title: turbine is named
        when: turbine
        meaning: >-
          `shark-turbine` is the old name of `iree-turbine`. It clashes with its successor, and with a newer torch.
        advice: >-
          Run `pip uninstall shark-turbine iree-turbine`, then install `iree-turbine` alone, with the torch that [its
          release pins](installation.md), and import `iree.turbine`.
        links: *turbine
      - title: it is an option of LLVM
        when: [registered more than once, registered CommandLine options]
        advice: >-
          Two libraries in one process each bring an LLVM. Import only one of them in a process, or use the compiler
          through its command line.

  - kind: openmp-loaded-twice
    title: Two copies of OpenMP are loaded
    stages: [export, run]
    match: "Error #15: Initializing"
    example: "OMP: Error #15: Initializing libiomp5.so, but found libomp.so already initialized."
    meaning: Two packages each bring an OpenMP runtime, as when conda's NumPy or MKL stands beside pip's torch.
    advice: >-
      Install torch and NumPy from one source, in a new virtual environment. `KMP_DUPLICATE_LIB_OK=TRUE` lets the
      program go on, and may give wrong results.
    links:
      OpenMP runtimes that clash: https://github.com/joblib/threadpoolctl/blob/master/multiple_openmp.md

  - kind: missing-library
    title: A shared library can't be loaded
    stages: [install, compile, run]
    because_of: [hip-driver-missing, driver-missing]
    match:
      - "cannot open shared object file: No such file or directory"
      - version `GLIBC*' not found
      - DLL load failed while importing
      - "Library not loaded: "
      - error while loading shared libraries
      - "[WinError 126]"
      - Could not find module '*' (or one of its dependencies)
      - cannot enable executable stack as shared object requires
    example: "ImportError: libnuma.so.1: cannot open shared object file: No such file or directory"
    meaning: A wheel needs a system library that is not installed, is too old, or is not on the loader's path.
    advice: >-
      Install the system package that holds it, or add its folder to `LD_LIBRARY_PATH`. `ldd FILE` lists all that a
      library misses.
    links:
      ld.so(8): https://man7.org/linux/man-pages/man8/ld.so.8.html
    cases:
      - title: a version of GLIBC or GLIBCXX is missing
        within: message
        when: version `GLIBC
        meaning: The wheel was built for a newer C or C++ library than the one that is loaded.
        advice: >-
          Use a newer distribution or a container. In a conda environment, run
          `conda install -c conda-forge libstdcxx-ng`, since its own older `libstdc++` hides the system's.
      - title: it is one of torch's own libraries
        within: message
        when: [libtorch_, libc10]
        meaning: A package with native code was built for another torch, such as one for CUDA beside a torch for ROCm.
        advice: >-
          Install the package in the traceback from the index that torch came from, at the matching version, or
          uninstall it.
        links:
          PyTorch's builds: https://pytorch.org/get-started/locally/
      - title: it is a DLL
        within: message
        when: [DLL load failed, WinError 126, or one of its dependencies]
        advice: >-
          Install Microsoft's current Visual C++ runtime, and check that the package was built for this version of
          Python.
        links:
          The Visual C++ runtime: https://learn.microsoft.com/cpp/windows/latest-supported-vc-redist
