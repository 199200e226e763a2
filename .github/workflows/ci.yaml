name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # .ci/tools takes a package from Debian.
    container:
      image: node:20-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Trust the checkout, which another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # Without Metacontroller, the topology operator and the other projects' files, the tests that need
      # them are skipped, and say so.
      - run: bash .ci/run
        env:
          MAY_LACK: upstream
