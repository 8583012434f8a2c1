PYTHON ?= python3
# The pins are Linux's. A Mac gets the newest releases that have wheels for it.
VERSIONS = $(if $(filter Linux,$(shell uname -s)),--constraint constraints.txt,--prefer-binary)
INSTALL = .venv/bin/pip install --quiet $(VERSIONS) --editable
OLDEST ?= .venv/oldest

.PHONY: serve test test-oldest lint

serve: .venv/.serve
	.venv/bin/actiond serve $(ARGS)

test: .venv/.test
	.venv/bin/pytest $(ARGS)

# The tests, with every dependency at its floor in pyproject.toml.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python .ci/floors.py > $(OLDEST)/floors.txt
	$(OLDEST)/bin/pip install --quiet --prefer-binary --constraint $(OLDEST)/floors.txt --editable '.[test]'
	$(OLDEST)/bin/pytest $(ARGS)

lint: .venv/.lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	PYTHONPATH=app:. .venv/bin/lint-imports
	.venv/bin/mypy

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	    echo "actiond needs Python 3.11 or later, and $(PYTHON) is $$($(PYTHON) --version 2>&1)." >&2; \
	    echo "Name a newer one, as in: make serve PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.serve: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) . && touch $@

.venv/.test: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) '.[test]' && touch $@

.venv/.lint: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) '.[lint,train]' && touch $@
