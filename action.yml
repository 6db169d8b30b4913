name: Gavel
description: Reviews a pull request, keeps one comment up to date and annotates the findings. It runs none of the pull request's code.

inputs:
  token:
    description: Reads the pull request and writes the comment
    default: ${{ github.token }}
  install-only:
    description: With `true`, only builds and caches the command. On the default branch, that saves each pull request the build
    default: "false"

runs:
  using: composite
  steps:
    - id: source
      name: Look for the command
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        if ! command -v gavel; then
          digest=$(find Cargo.toml Cargo.lock cli functions shared -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
          echo "digest=${digest%% *}" >>"$GITHUB_OUTPUT"
          echo "$RUNNER_TEMP/gavel-program/bin" >>"$GITHUB_PATH"
        fi

    - id: program
      if: steps.source.outputs.digest != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/gavel-program
        key: gavel-program-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    # Not in the workspace, where a checked-out pull request could configure cargo.
    - name: Build the command
      if: steps.source.outputs.digest != '' && steps.program.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        RUSTUP_TOOLCHAIN: "1.95"
      run: |
        rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
        cargo install --locked --path cli --root "$RUNNER_TEMP/gavel-program"

    - if: steps.source.outputs.digest != '' && steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/gavel-program
        key: ${{ steps.program.outputs.cache-primary-key }}

    # A cache entry never changes, so each attempt saves its own and restores the newest.
    - id: state
      if: inputs.install-only != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/gavel-state
        key: gavel-state-${{ github.event.pull_request.number }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: gavel-state-${{ github.event.pull_request.number }}-

    - name: Review
      if: inputs.install-only != 'true'
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        GAVEL_STATE_DIR: ${{ runner.temp }}/gavel-state
        PULL: ${{ github.event.pull_request.number }}
      run: |
        : "${PULL:?this action reviews a pull request, and the event names none}"
        : >gavel-annotations
        # The report quotes the change and the model, so the runner must take no line of it for a command.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        status=0
        gavel review --pr "$GITHUB_REPOSITORY#$PULL" --post --annotations gavel-annotations 2>&1 || status=$?
        echo "::$resume::"
        cat gavel-annotations
        exit "$status"

    - if: always() && steps.state.outcome == 'success'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/gavel-state
        key: ${{ steps.state.outputs.cache-primary-key }}
