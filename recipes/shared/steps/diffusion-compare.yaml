# Compares a miniature's image.png with the images in references/. Variable: number_format.
format: 1
steps:
  - id: compare
    stage: run
    when: {model: miniature}
    optional: true
    title: Compare the images
    text: |
      The server computes in {{ number_format }} and the reference in float32, so they differ by rounding.
      One rounding is off by at most 2⁻¹¹ of a value in float16, and 2⁻⁸ in bfloat16. A pixel is the result
      of the order of 100 roundings in a row, whose errors add up to √100 times one, on values of up to 127.5
      levels either side of grey. With half a level for the PNG's own rounding, the root mean square error may
      be 1.1 levels of 255 in float16, and 5.5 in bfloat16. No single pixel may be off by more than six times
      that.

      The same test must reject the images for another seed and for another prompt, and a blank one.
    files: ../diffusion/compare_images.py
    run: python compare_images.py image.png references --format={{ number_format }}
    expect:
      contains:
        - "served image: accepted"
        - "another seed: rejected"
        - "another prompt: rejected"
        - "blank image: rejected"
    on_mock: {skip: true}
