name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Tests that need the public data skip here.
      - name: Run every test
        if: runner.os != 'Windows'
        run: scripts/test
      # Several Python tests need Unix signals and limits.
      - name: Run the Rust tests and the pinned results
        if: runner.os == 'Windows'
        run: |
          cargo test --locked
          pip install . pytest --config-settings build-args="--profile dev"
          pytest tests/test_pinned.py
