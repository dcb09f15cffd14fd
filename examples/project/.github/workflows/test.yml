# Runs this project's CUDA tests on a runner with no GPU, and shows the findings in code scanning.
# Set the repository variable PTXEMU_DEB to the address of the package that `make package` made on Ubuntu 24.04.
name: test
on: [push, pull_request]
permissions:
  contents: read
  security-events: write
jobs:
  test:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.0-devel-ubuntu24.04
    steps:
      - name: Install the tools
        env:
          PTXEMU_DEB: ${{ vars.PTXEMU_DEB }}
        run: |
          apt-get update
          apt-get install -y cmake curl git libgtest-dev
          curl --fail --location --output /tmp/ptxemu.deb "$PTXEMU_DEB"
          apt-get install -y /tmp/ptxemu.deb
      - uses: actions/checkout@v4
      - run: cmake -B build && cmake --build build
      - run: ctest --test-dir build --output-on-failure
      - name: Merge the tests' reports
        if: ${{ !cancelled() }}
        run: ptxemu merge build/reports/*.json --report ptxemu.sarif --error-exitcode 0
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: ptxemu.sarif
