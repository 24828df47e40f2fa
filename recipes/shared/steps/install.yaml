# One environment for each release, shared by every recipe.
format: 1
steps:
  - id: install
    stage: install
    unless: {release: nightly}
    title: Install the packages
    text: |
      Use a new virtual environment and [one call of pip](../installation.md#why-one-call-of-pip), so that all
      packages are of one release.
    lock: ../locks/{{ release }}.txt
    run: |
      python3 -m venv .venv
      .venv/bin/python -m pip install -c constraints.txt \
        {{ pins | lines }}
    wheels: "{{ pins }}"
    outputs: [.venv]

  - id: install
    stage: install
    when: {release: nightly}
    title: Install the nightly packages
    text: |
      Install everything into a new virtual environment, with Python 3.11 and one call of pip, so that it
      takes the newest build of each package. Don't add `shark-ai[apps]` before or after. That meta package
      pins the stable release: installed second, it puts stable packages back in place of some nightlies;
      installed first, it leaves stable ones that pip sees no reason to replace. pip exits 0 either way.
    run: |
      python3 -m venv .venv
      .venv/bin/python -m pip install \
        {{ pip_flags | lines }} \
        {{ pins | lines }}
    outputs: [.venv]

  - id: activate
    stage: install
    title: Activate the environment
    text: |
      Do this again in each new terminal.
      {% if iree_device | default("") == "hip" %}

      If the GPU is in this machine, run `iree-run-module --dump_devices=hip` now, before the long steps. It should
      list a device. Only the server needs one, so on a machine that just builds the model, go on.
      {% endif %}
    run: source .venv/bin/activate
