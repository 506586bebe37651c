# Every target sets up what it needs: system packages, a virtual environment, and the build.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ARGS ?=
PYTHONS ?= 3.11 3.12 3.13 3.14

C_FILES = $(shell find csrc benchmarks tests examples -name '*.[ch]') $(wildcard kernels/*.h)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
MEMORY_TESTS := $(patsubst %,tests/stress/test_%.py,large_arrays odd_memory lifetimes stuck_readers) \
	tests/stress/test_failed_allocations.py tests/stress/test_stored_data.py::test_damaged_tuning

# Kept between builds, so that only what has changed is compiled again.
export PYVCL_BUILD_DIR := build/objects

.PHONY: help build demo test bench programs lint tidy format sanitize races drivers dist installs versions aarch64 clean opencl
.PRECIOUS: $(VENV)/.extra-%

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

build: $(VENV)/.installed ## Compile the extension in place
	$(BIN)/python setup.py -q build_ext --inplace

demo: opencl build ## Run an ordinary script with python, and with pyvcl run on every device
	$(BIN)/python examples/demo.py

test: opencl build $(VENV)/.extra-test ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal $(ARGS)

bench: opencl build $(VENV)/.extra-bench ## Time the workloads beside the installed peers
	$(BIN)/pytest -q benchmarks --benchmark-autosave --benchmark-compare $(ARGS)

programs: build ## Time whole NumPy programs with and without @accelerate
	$(BIN)/python -m benchmarks.speedups $(ARGS)

lint: $(VENV)/.extra-lint ## Check formatting, lint rules and types
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	clang-format --dry-run -Werror $(C_FILES)

tidy: build ## Run clang-tidy on the core
	find csrc -name '*.c' | xargs -P "$$(nproc)" -n 4 clang-tidy --quiet -p $(PYVCL_BUILD_DIR)

format: $(VENV)/.extra-lint ## Format all code
	$(BIN)/ruff format .
	clang-format -i $(C_FILES)

# CPython never frees some memory, so leaks are found by the tests' counters instead. The tests' CC
# instruments the compiled loops too.
sanitize: $(VENV)/.extra-test ## Run the core, loop and memory tests under AddressSanitizer and UBSan
	PYVCL_BUILD_DIR=build/sanitize/objects CFLAGS='-O1 -g1 $(SANITIZERS)' \
		$(BIN)/python setup.py -q build --build-lib build/sanitize
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:verify_asan_link_order=0 \
	UBSAN_OPTIONS=print_stacktrace=1 CC='env -u LD_PRELOAD $(CC) -fsanitize=address' \
		$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal --capture=sys \
		-o pythonpath='build/sanitize tests .' tests/core tests/loops $(MEMORY_TESTS) $(ARGS)

# Python, drivers and BLAS libraries are not instrumented, so only races within the core show.
# OpenBLAS's threads meet by spinning, which looks like one. Older runtimes need fixed addresses.
races: $(VENV)/.extra-test ## Run the tests of threads under ThreadSanitizer
	PYVCL_BUILD_DIR=build/races/objects CFLAGS='-O0 -g1 -fsanitize=thread' \
		$(BIN)/python setup.py -q build --build-lib build/races
	$$(setarch -R true 2>/dev/null && echo setarch -R) env OPENBLAS_NUM_THREADS=1 \
	LD_PRELOAD="$$($(CC) -print-file-name=libtsan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	TSAN_OPTIONS=ignore_noninstrumented_modules=1:halt_on_error=1 \
		$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal --capture=sys \
		-o pythonpath='build/races tests .' tests/stress/test_threads.py $(ARGS)

drivers: build $(VENV)/.extra-test ## Run the device tests on Intel's CPU runtime, PoCL 7 and Mesa's rusticl
	scripts/check-drivers $(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

dist: $(VENV)/.extra-release ## Build an sdist, and from it a manylinux wheel, in dist/
	rm -rf dist build/wheel
	env -u PYVCL_BUILD_DIR $(BIN)/python -m build --outdir build/wheel .
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl
	mv build/wheel/*.tar.gz dist/

installs: dist ## Install the wheel, the sdist and the last commit in new environments, and run them
	PYTHON=$(PYTHON) scripts/check-install dist/*.whl dist/*.tar.gz "git+file://$(CURDIR)"

versions: ## Test each of PYTHONS, and between them every NumPy 2
	ARGS='$(ARGS)' scripts/check-versions $(PYTHONS)

aarch64: build ## Cross-compile the core, and run its C checks under qemu; ARGS goes to gcc
	$(BIN)/python scripts/check-aarch64 $(PYVCL_BUILD_DIR)/compile_commands.json $(ARGS)

clean: ## Remove what was built, but not the virtual environment
	rm -rf build dist pyvcl/*.so pyvcl/pyvcl-probation

opencl:
	@scripts/prepare-system opencl

$(BIN)/pip:
	@scripts/prepare-system compiler $(PYTHON)
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q 'setuptools>=77' 'numpy>=2.0'
	$(BIN)/pip install -q --no-build-isolation -e .
	@touch $@

$(VENV)/.extra-%: $(VENV)/.installed
	$(BIN)/pip install -q --no-build-isolation -e '.[$*]'
	@touch $@
