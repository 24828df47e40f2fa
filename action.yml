name: guidegen
description: Run the commands of Markdown guides and recipes, and mark the block that fails.
branding: {icon: check-circle, color: green}

inputs:
  guides:
    description: >-
      Markdown files, folders or recipes, apart by spaces or lines; patterns such as docs/**/*.md work.
      A name with a space needs a line of its own.
    default: README.md
  strict:
    description: With true, a guide that this runner lacks the hardware for fails the job too.
    default: "false"
  junit:
    description: A file to write JUnit XML to.
    default: ""
  unconfined:
    description: With true, the commands get the runner's own HOME, and may write anywhere.
    default: "false"
  working-directory:
    description: Where the paths start.
    default: .

outputs:
  results:
    description: The path of a file with what `guidegen verify --json` printed.
    value: ${{ steps.verify.outputs.results }}

runs:
  using: composite
  steps:
    # The job's own Python stays the one that the guides get.
    - id: python
      uses: actions/setup-python@v6
      with: {python-version: "3.12", update-environment: false}

    # Except on GitHub's own runners, that build finds its libpython only through LD_LIBRARY_PATH, which
    # the guides must not inherit. So the loader is told in an argument.
    - id: environment
      name: Make an environment
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        loader=$(ldd "$PYTHON" | awk '/ld-linux/ {print $1}')
        libraries=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        own=$RUNNER_TEMP/guidegen/bin/python
        "$loader" --library-path "$libraries" "$PYTHON" -m venv --clear --without-pip "$RUNNER_TEMP/guidegen"
        rm "$own"
        printf '#!%s\nexec %q --library-path %q --argv0 %q %q "$@"\n' \
          "$BASH -p" "$loader" "$libraries" "$own" "$PYTHON" >"$own"
        chmod +x "$own"

    - name: Install guidegen
      shell: bash
      run: |
        "$RUNNER_TEMP/guidegen/bin/python" -m ensurepip >/dev/null
        "$RUNNER_TEMP/guidegen/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"

    - id: verify
      name: Verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_GUIDES: ${{ inputs.guides }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_UNCONFINED: ${{ inputs.unconfined }}
        INPUT_JUNIT: ${{ inputs.junit }}
      run: |
        shopt -s globstar
        arguments=()
        while read -r line; do
          # shellcheck disable=SC2206  # expanded on purpose, and split if the whole line names nothing
          { IFS=; names=($line); unset IFS; [[ -e ${names[0]-} ]] || names=($line); }
          arguments+=("${names[@]}")
        done <<<"$INPUT_GUIDES"
        if ((${#arguments[@]} == 0)); then echo "::error::The input 'guides' names nothing."; exit 2; fi
        if [[ $INPUT_STRICT == true ]]; then arguments+=(--strict); fi
        if [[ $INPUT_UNCONFINED == true ]]; then arguments+=(--unconfined); fi
        if [[ $INPUT_JUNIT ]]; then arguments+=(--junit "$INPUT_JUNIT"); fi
        results=$(mktemp "$RUNNER_TEMP/guidegen-results.XXXXXX")
        echo "results=$results" >>"$GITHUB_OUTPUT"

        # The runner would obey a `##[error]` in what a guide prints. One stream keeps these lines in order.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$resume"
        status=0
        { "$RUNNER_TEMP/guidegen/bin/guidegen" verify "${arguments[@]}" --json >"$results"; } 2>&1 || status=$?
        printf '\n::%s::\n' "$resume"

        if [[ -s $results ]]; then
          "$RUNNER_TEMP/guidegen/bin/python" -I -X utf8 - "$results" <<'END'
        import json, os, sys

        IN_TEXT = {"%": "%25", "\r": "%0D", "\n": "%0A"}
        IN_PATH = IN_TEXT | {":": "%3A", ",": "%2C"}

        def annotate(level, place, *words):
            path, _, line = place.rpartition(":")
            path = os.path.relpath(path, os.environ["GITHUB_WORKSPACE"]).translate(str.maketrans(IN_PATH))
            text = "\n".join(dict.fromkeys(words)).translate(str.maketrans(IN_TEXT))
            print(f"::{level} file={path},line={line}::{text}")

        for result in json.load(open(sys.argv[1]))["results"]:
            causes = [finding["message"] for finding in result["findings"][:1]]
            for step in result["steps"]:
                if step["status"] == "failed" and result["status"] == "failed":
                    annotate("error", step["place"], step["reason"], *causes)
                    causes = []
            for doubt in result.get("doubts", ()):
                annotate("warning", doubt["place"], doubt["message"], doubt["remedy"])
        END
        fi
        exit "$status"
