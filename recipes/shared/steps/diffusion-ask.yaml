# Asks the running server for an image, and stops it. Variables: steps, guidance.
format: 1
steps:
  - id: ask
    stage: run
    title: Ask for an image
    text: |
      Give every field, and each as a list, with one item for each image. The server accepts no size but
      1024 × 1024, and fewer than 100 steps.
    run: |
      cat > request.json <<'JSON'
      {
        "prompt": ["a red fox asleep in fresh snow, photograph"],
        "neg_prompt": ["blurry"],
        "width": [1024],
        "height": [1024],
        "steps": [{{ steps }}],
        "guidance_scale": [{{ guidance }}],
        "seed": [0]
      }
      JSON
      curl -fsS --noproxy '*' "http://127.0.0.1:${PORT:-8000}/generate" \
        -H 'Content-Type: application/json' -d @request.json -o reply.json \
        -w 'The image took %{time_total} seconds.\n'
    measure:
      seconds_per_image: {matches: 'The image took ([\d.]+) seconds', unit: s, better: lower}

  - &save
    id: save
    stage: run
    unless: [{release: 3.1.0}, &rehearsed {model: full-size, build: source}]
    title: Save the image
    text: The reply holds a PNG file, in base64.
    run: |
      python - <<'PYTHON'
      import base64, json, pathlib, PIL.Image
      reply = json.loads(pathlib.Path("reply.json").read_bytes())
      pathlib.Path("image.png").write_bytes(base64.b64decode(reply["images"][0]))
      print("Saved image.png, of size", PIL.Image.open("image.png").size)
      PYTHON
    expect: &image
      image: {file: image.png, width: 1024, height: 1024}
    on_mock: &any-image
      expect:
        image: {file: image.png, width: 1024, height: 1024, may_be_flat: true}

  # Blank weights draw one flat colour.
  - {<<: *save, when: *rehearsed, unless: [], rehearse: *any-image}

  - id: save
    stage: run
    when: {release: 3.1.0}
    title: Save the image
    text: In this release the reply holds bare RGB pixels, in base64.
    run: |
      python - <<'PYTHON'
      import base64, json, pathlib, PIL.Image
      reply = json.loads(pathlib.Path("reply.json").read_bytes())
      PIL.Image.frombytes("RGB", (1024, 1024), base64.b64decode(reply["images"][0])).save("image.png")
      PYTHON
    expect: *image

  - &look
    id: look
    stage: run
    when: {build: prebuilt}
    optional: true
    title: Check the image
    text: |
      Open `image.png`: it should show a fox in the snow. A broken model still answers with HTTP 200, and
      with a blank image or noise. This script catches those two; it can't tell what a picture shows.
    files: ../diffusion/check_picture.py
    run: python check_picture.py image.png
    expect: {contains: The image is a picture}
    on_mock: {skip: true}

  - <<: *look
    when: *rehearsed
    rehearse:
      run: if python check_picture.py image.png; then false; fi
      expect: {contains: The image is blank}

  - id: strain
    stage: run
    when: {target: amd, build: source}
    optional: true
    title: Drive the server to its limits
    text: |
      One request asks for two images, one of them in the most steps that the server takes. Another asks for a size
      that it does not take, to which it replies 500 and logs the reason.
    run: |
      request='{"prompt": ["a fox", "an owl"], "neg_prompt": ["blurry"], "steps": [99, 2],
        "guidance_scale": [{{ guidance }}], "seed": [0], "width": [1024], "height": [1024]}'
      curl -fsS --noproxy '*' "http://127.0.0.1:${PORT:-8000}/generate" \
        -H 'Content-Type: application/json' -d "$request" -o two.json
      python -c 'import json; print("Images:", len(json.load(open("two.json"))["images"]))'
      curl -sS --noproxy '*' "http://127.0.0.1:${PORT:-8000}/generate" \
        -H 'Content-Type: application/json' -d "${request//1024/512}" -o /dev/null \
        -w 'A size of 512 gets HTTP %{http_code}.\n'
    expect: {contains: ["Images: 2", A size of 512 gets HTTP 500.]}

  - id: stop
    stage: run
    title: Stop the server
    stop: server
