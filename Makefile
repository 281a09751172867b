# Each target first installs what it lacks. PYTHON chooses the interpreter for .venv, and
# PYTEST_ARGS narrows the tests, as in `make test PYTEST_ARGS=tests/test_example.py`.

.PHONY: help demo test lint setup
.NOTPARALLEL: # the targets share apt and .venv

help:
	@echo 'make demo    fuzz the example program until all its bugs are found'
	@echo 'make test    run the tests'
	@echo 'make lint    check formatting, types and compiler warnings'
	@echo 'make setup   only install what is missing to run .venv/bin/leofuzz'

setup:
	@bash scripts/packages.sh run
	@bash scripts/venv.sh

demo: setup
	@bash scripts/demo.sh

# By file, because a module's tests share their builds. Where PYTHONDONTWRITEBYTECODE is set, as in
# many containers, each command that a test runs would compile the modules anew.
test:
	@bash scripts/packages.sh test
	@bash scripts/venv.sh dev
	@.venv/bin/python -m compileall -q leofuzz qsym_bridge benchmarks/*.py
	.venv/bin/python -m pytest -n "$$(nproc)" --dist loadfile $(PYTEST_ARGS)

lint:
	@bash scripts/packages.sh lint
	@bash scripts/venv.sh dev
	@bash scripts/lint.sh
