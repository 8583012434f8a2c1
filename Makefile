PYTHON ?= python3
INSTALL = .venv/bin/pip install --quiet --constraint constraints.txt --editable

.PHONY: serve test lint

serve: .venv/.serve
	.venv/bin/actiond serve $(ARGS)

test: .venv/.test
	.venv/bin/pytest $(ARGS)

lint: .venv/.lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	PYTHONPATH=app:. .venv/bin/lint-imports
	.venv/bin/mypy

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) . && touch $@

.venv/.test: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) '.[test]' && touch $@

.venv/.lint: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) '.[lint,train]' && touch $@
