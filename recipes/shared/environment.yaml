# The caller's variables that reach the shell of a recipe with `environment: clean`. They say where downloads
# come from, and which GPUs to use.
format: 1
allow: [
  "PIP_*",
  HF_HOME, "HF_HUB_*", HF_ENDPOINT,
  "*_PROXY", "*_proxy",
  SSL_CERT_FILE, SSL_CERT_DIR, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE,
  "*_VISIBLE_DEVICES", GPU_DEVICE_ORDINAL,
]
