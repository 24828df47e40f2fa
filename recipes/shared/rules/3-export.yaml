# sharktank and torch.export, and the weight files that they read.
format: 1
rules:
  - kind: damaged-weights
    title: A weight file is cut short or of another format
    stages: [export, run]
    match:
      - file magic missing or invalid
      - GGUF magic invalid
      - not enough bytes for a valid IRPA header
      - file buffer underrun
      - storage segment reference out of range
      - file segment out of range
      - Error while deserializing header
      - unsupported file format `
      - Parameter archive does not contain
      - PytorchStreamReader failed reading
      - "UnpicklingError: invalid load key"
    example: "irpa_parser.c:280: INVALID_ARGUMENT; IRPA file magic missing or invalid 73726576; expected 41505249"
    meaning: >-
      The file is not what its name says. It may be a download that broke off, a Git LFS pointer, or of another
      format.
    advice: >-
      Compare its size with the source's, and download or convert it again. `head -c 100 FILE` shows a pointer or an
      error page as text.
    links:
      Downloading from Hugging Face: https://huggingface.co/docs/huggingface_hub/guides/download
    cases:
      - title: sharktank or IREE reads it
        when: [iree/, iree\, iree-, iree., iree_, IREE, sharktank, shortfin, shark_turbine, shark-ai, .vmfb, .irpa]
        advice: >-
          Compare its size with the source's, and download or convert it again. Give `.gguf` files to `--gguf-file`
          and `.irpa` files to `--irpa-file`. `iree-dump-parameters --parameters=FILE` lists what a sound file holds.
        links:
          IREE's parameter files: https://iree.dev/guides/parameters/

  - kind: unsupported-weights
    title: The weights are of a model or a format that the tool does not know
    stages: [export, run]
    match:
      - Unsupported gguf tensor type
      - GGML tensor type * not supported
      - Unknown parameter * (in Theta object
      - "KeyError: 'general.architecture'"
      - "KeyError: 'llama."
    example: "ValueError: Unsupported gguf tensor type: Q3_K"
    meaning: >-
      The file is whole, but its quantisation, its tensor names or its architecture is not one that sharktank and IREE
      read.
    advice: >-
      Use a Llama GGUF in F16 or Q8_0, or import the model's safetensors as the guide does. Hugging Face's own files
      have other tensor names, and can't be exported as they are.
    links: &serving
      SHARK's guide to serving Llama: https://github.com/nod-ai/amd-shark-ai/blob/main/docs/shortfin/llm/user/llama_serving.md

  - kind: model-too-new
    title: The library is older than the model's files
    stages: [export, run]
    match:
      - but Transformers does not recognize this architecture
      - "`rope_scaling` must be a dictionary with"
      - data did not match any variant of untagged enum
    example: "Exception: data did not match any variant of untagged enum ModelWrapper at line 1251003 column 3"
    meaning: A newer transformers or tokenizers wrote this configuration or tokenizer than the one that reads it.
    advice: >-
      Run `pip install --upgrade transformers tokenizers`. The model's `config.json` names the version that wrote it,
      as `transformers_version`.
    links:
      Installing transformers: https://huggingface.co/docs/transformers/installation

  - kind: tensor-parallelism-unsupported
    title: This release has no tensor parallelism
    stages: export
    match:
      - Tensor parallelism not yet supported
      - "AssertionError: Tensor parallelism not supported"
    example: "AssertionError: Tensor parallelism not yet supported."
    meaning: From 3.7 on, the export still takes `--tensor-parallelism-size`, but stops at any value above 1.
    advice: Use `--pipeline-parallelism-size`, or release 3.6.0 for tensor parallelism.
    links: *serving

  - kind: sharding-mismatch
    title: The weights are sharded otherwise than the flags say
    stages: export
    match: Dataset tensor parallelism does not match flags
    example: "ValueError: Dataset tensor parallelism does not match flags"
    meaning: The weights were split for one number of devices, and the export was asked for another.
    advice: Give the same `--tensor-parallelism-size` when you shard and when you export.
    links: *serving

  - kind: export-trace-failed
    title: torch can't trace the model
    stages: export
    match:
      - "torch._dynamo.exc.*: "
      - "ConstraintViolationError: "
      - "GuardOnDataDependentSymNode: "
      - "SpecViolationError: "
      - "DataDependentOutputException: "
      - "UnsupportedOperatorException: "
      - "DynamicOutputShapeException: "
    example: "torch._dynamo.exc.UserError: Constraints violated (block)!"
    meaning: "`torch.export` met code or a shape that it can't capture."
    advice: >-
      Look at the frame under `from user code`, and rewrite that part of your model: export `forward` and not
      `generate`, and remove logging, `with` and `try` blocks, and branches on a tensor's values. `strict=False`
      accepts more Python.
    links:
      torch.export: https://docs.pytorch.org/docs/stable/export.html
    cases:
      - title: it is about dynamic shapes
        when: [Constraints violated, ConstraintViolationError, dynamic_shapes]
        advice: >-
          Give each `torch.export.Dim` the range that the message suggests, make the example inputs larger than 1 in
          those dimensions, and give `dynamic_shapes` the same structure as the arguments. In one of the guide's
          exports, go back to its flags and its torch.
      - title: the model is sharktank's
        when: [sharktank/, sharktank\]
        meaning: "`torch.export` can't capture sharktank's model. What it accepts changes from one torch to the next."
        advice: >-
          Install the torch that [the release pins](installation.md). If it is that one, go back to the guide's export
          flags and change one at a time.
        links: &shark-issues
          SHARK's issues: https://github.com/nod-ai/amd-shark-ai/issues

  - kind: import-unsupported
    title: The traced model can't be written as MLIR
    stages: export
    match:
      - Unimplemented call_function
      - not implemented in the FxImporter
      - Could not deduce type from value info
      - "NotImplementedError: OutputKind."
      - "NotImplementedError: InputSpec"
    example: "NotImplementedError: Higher-order operation 'cond' not implemented in the FxImporter (tried '_import_hop_cond')"
    meaning: torch traced the model, and the importer has no translation for one node of the graph.
    advice: >-
      Rewrite that operation in your model, or decompose it with `aot.decompositions.extend_aot_decompositions`. A
      torch newer than iree-turbine writes such nodes too, so try the one that [the release pins](installation.md).
    links:
      iree-turbine's issues: https://github.com/iree-org/iree-turbine/issues

  - kind: no-op-implementation
    title: sharktank has no kernel for these tensors
    stages: export
    match: Overridable operator {operation} does not have an implementation
    example: "NotImplementedError: Overridable operator sharktank.ops.signatures.matmul does not have an implementation for argument types"
    meaning: No implementation of the operation takes this mixture of quantized, sharded and plain tensors.
    advice: Use float16 weights and the default attention kernel, or a release that supports this quantization.
    links: *shark-issues
