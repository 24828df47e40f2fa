- id: guidegen-check
  name: guidegen check
  description: Validate the project's recipes when one of their files changes. Nothing is run.
  entry: guidegen check
  language: python
  files: ^recipes/
  pass_filenames: false

- id: guidegen-check-guides
  name: guidegen check (Markdown)
  description: Check the marks and the bash of Markdown guides. Nothing is run.
  entry: guidegen check
  language: python
  files: ^README\.md$
  require_serial: true
