# What `guidegen audit` can't learn by asking a tool: which arguments are files and devices, and how to make
# a program that is not Python list its flags. The flags themselves always come from the installed tool.
format: 1
environment: {HF_HUB_OFFLINE: 1}
drivers: [amd-smi, rocm-smi, rocminfo, nvidia-smi]
devices:
  cpu: [local, local-task, local-sync, llvm-cpu, vmvx]
  amd: [hip, amdgpu, rocm]
  nvidia: cuda
  vulkan: [vulkan, vulkan-spirv]

x-dtypes: &dtypes list(package.types.tensors._NAME_TO_DTYPE)

tools:
  - names: curl
    help: [--help, all]
    reads: [--upload-file, --config]
    reads_after_at: [--data, --data-binary, --json, --header]
    writes: [--output, --dump-header]
    unknown_with: [--remote-name, --remote-name-all, --output-dir]

  - names: [hf download, huggingface-cli download]
    # With file names, --include is ignored.
    download: {into: --local-dir, files: [filenames, --include]}

  # sharktank
  - names: "*sharktank.utils.hf_datasets"
    download:
      into: --local-dir
      files: dataset_name
      catalog: >-
        {name: [file for remote in dataset.files if remote.filename
                for file in (remote.filename, *remote.extra_filenames)]
         for name, dataset in ALL_DATASETS.items()}

  - names: "*sharktank.tools.import_hf_dataset"
    reads: --config-json
    writes: --output-irpa-file

  - names: "*sharktank.models.llama.tools.import_quark_dataset"
    reads: [--config-json, --params]
    writes: --output-irpa-file
    choices: {--quantizer-dtype: *dtypes, --weight-dtype-override: *dtypes}

  - names: "*sharktank.models.llama.toy_llama"
    writes: --output

  - names: "*sharktank.examples.sharding.shard_llm_dataset"
    reads: [--gguf-file, --irpa-file]
    writes: --output-irpa-file
    numbered: {beside: --output-irpa-file, count: --tensor-parallelism-size, name: "{stem}.rank{number}{suffix}"}

  - names: "*sharktank.examples.export_paged_llm_v1"
    reads: [--gguf-file, --irpa-file, --json-file]
    writes: [--output-mlir, --output-config]
    choices: {--activation-dtype: *dtypes, --attention-dtype: *dtypes, --kv-cache-dtype: *dtypes}

  - names: "*sharktank.pipelines.flux.export_parameters"
    reads: --input-path
    fills: --output-path

  # IREE
  - names: iree-compile
    help: --help-hidden
    reads: operands
    writes: -o
    compiles:
      device: [--iree-hal-target-device, --iree-hal-target-backends]
      architecture: [--iree-hip-target, --iree-rocm-target, --iree-cuda-target]
    trial:
      file: trial.mlir
      # One multiplication, so that code is generated for the target.
      text: |
        func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
          %b = arith.mulf %a, %a : tensor<4xf32>
          return %b : tensor<4xf32>
        }
      arguments: [trial.mlir, -o, trial.vmfb]
      flags: --iree-*
      never: ["*-with", "*-path", "*-dir", "*-file*", "*dump*", "*plugin*", "*library*", "*linker*", "*-spec-filename",
        "*substitute*", "*link-*", "*import-parameters*", "*export-parameters*"]

  - names: [iree-run-module, iree-benchmark-module]
    help: --help
    reads: --module
    runs: {programs: --module, device: --device}

  # shortfin
  - names: shortfin_apps.llm.server
    server: true
    reads: [--tokenizer_json, --tokenizer_config_json, --model_config, --server_config, --vmfb, --parameters]
    runs: {programs: --vmfb, device: --device, ids: --device_ids}

  # These find their programs in a folder, by name.
  - names: [shortfin_apps.sd.server, shortfin_apps.flux.server]
    server: true
    fills: --artifacts_dir
    runs: {device: --device, ids: --device_ids, architecture: --target}

  - names: [http.server, uvicorn]
    server: true

# The recipes' own scripts, by the names that their parsers give their arguments. One that is not listed is
# taken to write anything, so fewer of the later steps' files can be checked.
scripts:
  - {names: [import_llama.py, reference.py, reference_logits.py], reads: folder, writes: output}
  - names: import_quark.py
    wraps: "{package}.models.llama.tools.import_quark_dataset --config-json={folder}/config.json --output-irpa-file={output}"
    reads: folder
    writes: output
  - {names: export_llama.py, wraps: "{package}.examples.export_paged_llm_v1", reads: --scaling-from}
  - {names: [blank_llama.py, miniature_llama.py, toy_reference.py, make_*.py], fills: folder}
  - {names: load_binaries.py, reads: binaries}
  - {names: limits.py, reads: config}
  - {names: time_server.py, reads: tokenizer}
  - {names: [compare.py, compare_logits.py], reads: [reference, logits]}
  - names: [generate.py, ask.py]
    reads: [--vmfb, --parameters, --config, --reference, --tokenizer]
    writes: --output
    runs: {programs: --vmfb, device: --device}
  - {names: [export_sdxl.py, export_flux.py], reads: [model, weights], fills: output}
  - {names: [check_picture.py, compare_images.py], reads: [image, references]}
  - {names: draw_*_references.py, reads: [model, request], fills: output}
  - names: [arrange_sdxl.py, arrange_flux.py]
    reads: [config, exported, compiled, weights, --programs]
    fills: cache
