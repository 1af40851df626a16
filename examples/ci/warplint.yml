# Copy to .github/workflows/warplint.yml. It needs no GPU; docs/ci.md explains each step.
name: warplint

on: pull_request

permissions:
  contents: read
  actions: read # for the SARIF upload, in a private repository
  security-events: write # for the SARIF upload

env:
  SOURCES: src/app.cu # your program

jobs:
  performance:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: .base
      - uses: actions/checkout@v6
        with:
          repository: ${{ vars.WARPLINT_REPOSITORY }} # OWNER/warplint
          path: .warplint

      - name: Build warplint
        run: |
          make -C .warplint setup
          make -C .warplint
          echo "$PWD/.warplint/build" >> "$GITHUB_PATH"

      - name: Run the base branch and this one
        run: |
          read -ra sources <<< "$SOURCES"
          (cd .base && warplint run "${sources[@]}" --jobs 1 --fail-on never -o ../base.json)
          warplint run "${sources[@]}" --jobs 1 --fail-on never -o head.json
          warplint report head.json --fail-on never -o warplint.html
          warplint report head.json --fail-on never -o warplint.sarif

      - uses: actions/upload-artifact@v6
        with:
          name: warplint-report
          path: warplint.html
      - uses: github/codeql-action/upload-sarif@v4
        continue-on-error: true # code scanning may be off, and forks may not upload
        with:
          sarif_file: warplint.sarif

      - name: Fail on a new warning
        # GitHub shows ten warnings a step: these are the costliest, and a notice lists the rest.
        run: warplint report head.json --baseline base.json --format github --fail-on warning
      - name: Fail on a slower kernel
        if: ${{ !cancelled() }}
        run: warplint diff base.json head.json --fail-above 5%
