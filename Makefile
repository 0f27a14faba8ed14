# Every target makes its own environment in .venv. It needs Python 3.11 or later, a C compiler and zlib's headers.
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard ligase/_fast/*.pyx ligase/_fast/*.pxd ligase/_fast/c/*)
ROUNDS ?= 20000
SEED ?= 0

.PHONY: install demo test lint asan docs bench clean

install: .venv/installed
	@$(BIN)/python -m compileall -q ligase

.venv/installed: pyproject.toml setup.py $(KERNELS)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/ligase demo

test: install
	$(BIN)/pytest -n auto

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PATH="$(BIN):$$PATH" cython-lint ligase/_fast
	$(BIN)/lint-imports

# Builds a second copy of the package with the sanitizers, and feeds it damaged files. It needs GCC.
asan: install
	CFLAGS='-fsanitize=address,undefined -fno-sanitize-recover=all' LIGASE_OPTIMISE='-O1 -g' \
		$(BIN)/python setup.py --quiet build --build-base build/asan --build-lib build/asan/lib --parallel 3
	LD_PRELOAD=$$($(CC) -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
		PYTHONPATH=build/asan/lib:. $(BIN)/python -P -m tests.formats.fuzz $(ROUNDS) $(SEED)

docs: install
	$(BIN)/python scripts/references.py
	$(BIN)/python scripts/plot.py

bench: install
	$(BIN)/asv machine --yes
	$(BIN)/asv run --python=same

clean:
	rm -rf .venv build ligase.egg-info ligase/_fast/*.so
