format: 1
title: Kinds
steps:
  - {id: intro, text: Only words.}
  - {id: note, title: A file, file: notes/a.txt, content: "it's $HOME!"}
  - {id: typed, title: A session, session: "$ cat notes/a.txt\nit's $HOME!"}
  - {id: code, title: Python, python: print(6 * 7), prints: "42"}
  - {id: retry, title: Fetch, run: "true", retries: 2}
  - {id: root, title: As root, show: sudo make install, language: bash, reason: needs root}
  - {id: long, title: Ask, run: echo answer $((6 * 7)); seq 20, expect: {matches: 'answer \d+'}}
  - {id: tidy, title: Tidy up, text: "Or:\n\n```bash\nrm -r *\n```", run: rm -r notes, always: true}
