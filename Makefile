PYTHON ?= python3
BIN := .venv/bin
# Only `lint` and `format` need Node.
PRETTIER := npx --yes prettier@3.10.3 --log-level warn
CATALOGUE := locale/zh_Hans/LC_MESSAGES/django

.PHONY: run test lint format translations lock

run: .venv/requirements.txt
	$(BIN)/python manage.py serve $(ARGS)

test: .venv/requirements-dev.txt
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: .venv/requirements-dev.txt
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djangofmt --check templates
	$(PRETTIER) --check static/css static/js
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/requirements-dev.txt
	$(BIN)/ruff format .
	$(BIN)/djangofmt templates
	$(PRETTIER) --write static/css static/js

translations: .venv/requirements.txt
	$(BIN)/python manage.py makemessages --locale zh_Hans --no-location --no-obsolete --ignore tests --ignore data
	msgfmt --check-format --statistics $(CATALOGUE).po --output $(CATALOGUE).mo

lock: .venv/requirements-dev.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --all-extras --group dev -o requirements-dev.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -c requirements-dev.txt -o requirements.txt

# A copy of each list marks it as installed.
.venv/%.txt: %.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	cp $< $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tracechat needs Python 3.11 or later: make PYTHON=python3.12 run")'
	$(PYTHON) -m venv .venv
