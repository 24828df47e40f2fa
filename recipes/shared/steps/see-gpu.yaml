format: 1
steps:
  - id: device
    stage: run
    when: {target: amd}
    optional: true
    title: Check that IREE sees the GPU
    text: |
      If no device is listed, see that `rocminfo` lists the GPU, that `/opt/rocm/lib` is on `LD_LIBRARY_PATH`, and
      that you may open `/dev/kfd`: `sudo usermod -aG render,video "$USER"`, then log in again. AMD's
      [installation guide](https://rocm.docs.amd.com/projects/install-on-linux/en/latest/) has the rest.
    run: iree-run-module --dump_devices=hip
    expect: {contains: "--device=hip://"}
