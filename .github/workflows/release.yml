name: Wheels and binaries

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build the binary
        if: runner.os != 'Linux'
        run: cargo install --locked --path . --root standalone --target-dir "$RUNNER_TEMP/target"
      # Clusters have older C libraries than the runners, so this builds where the wheel does.
      - name: Build the binary for glibc 2.28
        if: runner.os == 'Linux'
        run: |
          docker run --rm --user "$(id -u):$(id -g)" --env HOME --volume "$HOME:$HOME" --workdir "$PWD" \
            "quay.io/pypa/manylinux_2_28_$(uname -m)" \
            "$HOME/.cargo/bin/cargo" install --locked --path . --root standalone --target-dir /tmp/target
      # Artifacts lose file modes, and a tar file keeps the executable bit.
      - name: Pack the binary
        run: |
          cp LICENSE THIRD-PARTY-NOTICES.txt standalone/bin
          mkdir dist unpacked
          tar -czf "dist/rnadelta-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C standalone/bin .
          tar -xzf dist/*.tar.gz -C unpacked
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: "2_28"
      - name: Check both against the pinned results
        run: |
          pip install dist/*.whl pytest
          for program in unpacked/rnadelta "$(command -v rnadelta)"; do
            "$program" demo --output-dir demo
            pytest tests/test_pinned.py --program "$program"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: rnadelta-${{ matrix.runner }}
          path: dist/*

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: rnadelta-sdist
          path: dist/*.tar.gz

  release:
    needs: [build, sdist]
    if: github.ref_type == 'tag'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Attach the builds to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber
