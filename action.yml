name: guidegen
description: Run the commands of Markdown guides and recipes, and mark the block that fails.
branding: {icon: check-circle, color: green}

inputs:
  guides:
    description: Markdown files or recipes, apart by spaces or lines; patterns such as docs/**/*.md work.
    default: README.md
  strict:
    description: With true, a command that was left out with no mark fails the job too.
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

    - name: Install guidegen
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/guidegen"
        "$RUNNER_TEMP/guidegen/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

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
        # shellcheck disable=SC2206  # split and expanded on purpose
        arguments=($INPUT_GUIDES)
        if ((${#arguments[@]} == 0)); then echo "::error::The input 'guides' names nothing."; exit 2; fi
        if [[ $INPUT_STRICT == true ]]; then arguments+=(--strict); fi
        if [[ ${INPUT_UNCONFINED-} == true ]]; then arguments+=(--unconfined); fi
        if [[ $INPUT_JUNIT ]]; then arguments+=(--junit "$INPUT_JUNIT"); fi
        results=$(mktemp "$RUNNER_TEMP/guidegen-results.XXXXXX")
        echo "results=$results" >>"$GITHUB_OUTPUT"
        status=0
        "$RUNNER_TEMP/guidegen/bin/guidegen" verify "${arguments[@]}" --json >"$results" || status=$?
        if [[ -s $results ]]; then
          "$RUNNER_TEMP/guidegen/bin/python" - "$results" <<'END'
        import json, os, sys, urllib.parse

        for result in json.load(open(sys.argv[1]))["results"]:
            for step in result["steps"]:
                if step["status"] == "failed" and result["status"] == "failed":
                    path, line = step["place"].rsplit(":", 1)
                    path = urllib.parse.quote(os.path.relpath(path, os.environ["GITHUB_WORKSPACE"]), " /")
                    words = [step["reason"], *(finding["message"] for finding in result["findings"][:1])]
                    text = "\n".join(dict.fromkeys(words))
                    text = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
                    print(f"::error file={path},line={line}::{text}")
        END
        fi
        exit "$status"
