format: 1
cards:
  - {group: Rare, name: Rare 9000, architecture: gfx000, memory: 64GiB, driver: "[Its driver](https://example.org/driver)"}
  - {group: Rare, name: Rare 8000, architecture: gfx000, memory: 48GiB}
  - {group: Rare, name: Rare 1, architecture: gfx001, text: Try the CPU.}
