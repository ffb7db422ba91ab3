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
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
        compiler: [default]
        include:
          - { os: ubuntu-24.04-arm, python: "3.13", compiler: default }
          - { os: windows-latest, python: "3.12", compiler: msvc }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - if: matrix.compiler == 'msvc'
        run: echo "CC=cl" >> "$GITHUB_ENV"
        shell: bash
      - run: python -m pip install --editable ".[test]"
      - run: python -m pytest --numprocesses auto --dist loadfile

  make:
    strategy:
      fail-fast: false
      matrix:
        targets: [lint doc, portability, floors]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make ${{ matrix.targets }}
