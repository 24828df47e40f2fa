# Runs each plan on a self-hosted runner that has its hardware, and proposes the evidence as a pull request.
# docs/manual/clusters.md says how to set it up. Confinement stops no attacker, so never add a
# pull_request trigger.
name: Verify on hardware

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
    inputs:
      plans:
        description: Arguments for guidegen matrix, such as "llama --set release=3.8.0 --max-download 20GB"
        default: ""

permissions:
  contents: read

concurrency:
  group: verify-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  plan:
    if: vars.GUIDEGEN_RUNNERS != '' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install .
      - id: matrix
        name: Share the plans out
        env:
          GUIDEGEN_RUNNERS: ${{ vars.GUIDEGEN_RUNNERS }}
          PLANS: ${{ inputs.plans }} ${{ secrets.HF_TOKEN != '' && '--env HF_TOKEN' || '' }}
        run: |
          read -ra arguments <<<"$PLANS"
          matrix=$(guidegen matrix "${arguments[@]}")
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  verify:
    needs: plan
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.labels }}
    timeout-minutes: 720
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install guidegen
        run: |
          python3 -m venv "$RUNNER_TEMP/guidegen"
          "$RUNNER_TEMP/guidegen/bin/pip" install --quiet .
          "$RUNNER_TEMP/guidegen/bin/guidegen" probe
      - name: Verify
        env:
          ARGUMENTS: ${{ matrix.arguments }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        # The work folder outlives the job, so that plans share their installs and exports.
        run: |
          eval "set -- $ARGUMENTS"
          exec "$RUNNER_TEMP/guidegen/bin/guidegen" verify "$@" \
            --work "$RUNNER_TOOL_CACHE/guidegen" --evidence "$RUNNER_TEMP/evidence"
      - name: Keep the record, of a failure too
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: evidence-${{ strategy.job-index }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/evidence/

  merge:
    needs: [plan, verify]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      # No two records have one name, so copying them is the whole merge.
      - uses: actions/download-artifact@v7
        with:
          pattern: evidence-*
          merge-multiple: true
          path: evidence
      - name: Propose the evidence
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: evidence/${{ github.run_id }}-${{ github.run_attempt }}
        run: |
          git add evidence
          if git diff --cached --quiet; then
            echo "No job left a record." >&2
            exit 1
          fi
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit -m "Add evidence from the self-hosted runners"
          git push origin "HEAD:refs/heads/$BRANCH"
          gh pr create --base "$GITHUB_REF_NAME" --head "$BRANCH" \
            --title "Add evidence from the self-hosted runners" \
            --body "From $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
