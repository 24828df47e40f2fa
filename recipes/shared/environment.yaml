# The caller's variables that reach the shell of a recipe with `environment: clean`. They say where downloads
# come from, where ROCm is, and which GPUs to use.
format: 1
allow: [
  "PIP_*",
  HF_HOME, "HF_HUB_*", HF_ENDPOINT,
  "*_PROXY", "*_proxy",
  SSL_CERT_FILE, SSL_CERT_DIR, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE,
  LD_LIBRARY_PATH, IREE_HIP_DYLIB_PATH, ROCM_PATH, HSA_OVERRIDE_GFX_VERSION,
  "*_VISIBLE_DEVICES", GPU_DEVICE_ORDINAL,
]
