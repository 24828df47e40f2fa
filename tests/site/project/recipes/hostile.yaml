x-text: &text "</title><script>window.broken = 1</script> <img src=x onerror=window.broken=1> `a` | *b* [c](d) &amp; \" {: .e} </div>"
format: 1
title: *text
text: |
  <script>window.broken = 1</script> [Click](javascript:window.broken=1) <img src=x onerror=window.broken=1>

  [Styled](https://example.org){: onfocus="window.broken=1" autofocus }

  ```
  never closed
options:
  release: {shared: releases}
  model:
    title: *text
    values:
      odd: {title: *text, text: "</section></div>", facts: {"<b>|": *text}}
  target: {shared: targets}
selections:
  - of: {release: ["2.0", "1.0"], target: cpu}
  - of: {release: "2.0", target: gpu}
steps:
  - use: install
  - id: answer
    stage: run
    title: *text
    run: |
      cat <<'END'
      ```
      </code></pre></div><script>window.broken = 1</script> {{ '{{ 7 * 7 }}' }} | `x`
      END
    expect: {contains: "</div><script>"}
  - id: break
    stage: compile
    when: {release: "1.0"}
    run: "echo 'error: uses -1 bytes of frobnicator memory <script>window.broken = 1</script>'; false"
