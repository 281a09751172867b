name: LeoFuzz
description: Fuzzes what a pull request changes, and fails if it adds a fault or does not run.
inputs:
  build:
    description: An OSS-Fuzz build.sh, or a shell command. The default is that of leofuzz.toml.
  base:
    description: What the change is to be merged into. The checkout must have its history.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  time:
    description: For all the programs together, as in 5m. The default is that of leofuzz.toml, or 10m.
runs:
  using: composite
  steps:
    - name: Install LeoFuzz
      shell: bash
      run: make -C "$GITHUB_ACTION_PATH" setup
    - name: Restore the builds and the corpus
      uses: actions/cache/restore@v4
      with:
        path: |
          ~/.cache/leofuzz
          ~/.cache/leofuzz-corpus
        key: leofuzz-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: leofuzz-${{ github.job }}-
    # The inputs come through the environment, where a branch's name cannot become a command.
    - name: Fuzz the change
      shell: bash
      env:
        LEOFUZZ_BASE: ${{ inputs.base }}
        LEOFUZZ_BUILD: ${{ inputs.build }}
        LEOFUZZ_TIME: ${{ inputs.time }}
      run: |
        "$GITHUB_ACTION_PATH/.venv/bin/leofuzz" ci --base "$LEOFUZZ_BASE" \
          ${LEOFUZZ_BUILD:+--build "$LEOFUZZ_BUILD"} ${LEOFUZZ_TIME:+--time "$LEOFUZZ_TIME"} \
          --jobs "$(nproc)" --corpus ~/.cache/leofuzz-corpus --output leofuzz-out
    # After a failure too, so that the next run tries the same input first.
    - name: Save the builds and the corpus
      if: ${{ !cancelled() }}
      uses: actions/cache/save@v4
      with:
        path: |
          ~/.cache/leofuzz
          ~/.cache/leofuzz-corpus
        key: leofuzz-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
    - name: Upload the evidence
      if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: leofuzz-${{ github.job }}
        overwrite: true
        path: |
          leofuzz-out/summary.md
          leofuzz-out/verdicts.sarif
          leofuzz-out/*.log
          leofuzz-out/programs/*/findings
          leofuzz-out/programs/*/program
          leofuzz-out/programs/*/reached
          leofuzz-out/programs/*/regressions
