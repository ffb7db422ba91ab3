# Each target installs what it needs into $(VENV) first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNELS := $(wildcard skspeech/*/*.pyx skspeech/*/*.pxd skspeech/*/*.h)

.PHONY: demo test lint doc portability floors sanitize

demo: $(VENV)/has-plot
	$(BIN)/python examples/demo.py $(if $(DATA),--data "$(DATA)")

# Each core has a test process, so BLAS needs no threads of its own.
test: $(VENV)/has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --dist loadfile $(PYTEST_FLAGS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

doc: $(VENV)/has-doc
	$(BIN)/sphinx-build --fail-on-warning --quiet doc doc/_build

portability: $(VENV)/has-portability
	OPENBLAS_NUM_THREADS=1 $(BIN)/python tools/portability/check.py $(PYTEST_FLAGS)

# The tests with the oldest release of each dependency that is allowed. It needs Python 3.11.
floors:
	$(PYTHON) -m venv --clear build/floors
	build/floors/bin/python -m pip install --quiet --editable ".[test,pretrained]" \
		$$(sed -n '/^dependencies/,/^dask/p' pyproject.toml | grep -oE '[a-z0-9-]+>=[0-9.]+' | tr '>' '=')
	touch build/floors/has-test
	$(MAKE) test VENV=build/floors

# Built in a copy, so that the checkout keeps its fast kernels.
sanitize: SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
sanitize: $(VENV)/has-test
	$(BIN)/python -m pip install --quiet Cython "setuptools>=77"
	mkdir -p build/sanitize
	git ls-files | tar -cf - -T - | tar -xf - -C build/sanitize
	cd build/sanitize && SKSPEECH_BOUNDS_CHECKS=1 CC=gcc CFLAGS="$(SANITIZERS)" \
		LDFLAGS="$(SANITIZERS)" $(abspath $(BIN))/python setup.py --quiet build_ext --inplace
	cd build/sanitize && PYTHONPATH=$$PWD ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		$(abspath $(BIN))/python -m pytest --capture=sys $(PYTEST_FLAGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
