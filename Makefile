PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

.PHONY: demo check test lint install tagger programs servers

demo: install
	@exec $(BIN)/labelthrift demo $(if $(MIDWAY),--midway)

check: lint
	$(BIN)/pytest --quiet --numprocesses auto --dist worksteal -m "not servers"

test: programs servers lint
ifneq ($(shell command -v npx),)
	npx --yes dockerfile-utils@0.16.3 lint docker/Dockerfile
endif
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "labelthrift needs Python 3.11 or later. Name one with: make PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --editable .
	@$(MAKE) --no-print-directory tagger || \
		echo "No spaCy model was installed. labelthrift works without one; 'make tagger' tries again."
	@touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --editable '.[ml,postgres,dev]'
	@touch $@

# spaCy's English model is not on PyPI. It comes from conda-forge, or else from spaCy's releases.
tagger:
ifneq ($(CONDA),)
	rm -rf .venv/tagger
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.venv/tagger --no-deps --override-channels \
		--channel conda-forge spacy-model-en_core_web_sm > /dev/null
	cp -R $$(find .venv/tagger -name 'en_core_web_sm*' -type d -prune) .venv/lib/python3*/site-packages/
	rm -rf .venv/tagger
else
	$(BIN)/python -m spacy download en_core_web_sm 2> /dev/null
endif

# Compose for the tests of docker/, which need no Docker engine, and MinIO for cloud storage.
servers: | $(BIN)/uv
ifneq ($(CONDA),)
	@test -e $(BIN)/minio || { rm -rf .venv/servers && \
		$(CONDA) create --quiet --yes --prefix $(CURDIR)/.venv/servers --no-deps --override-channels \
			--channel conda-forge docker-compose minio-server > /dev/null && \
		ln -sf ../servers/bin/docker-compose ../servers/bin/minio $(BIN); }
endif

# Installs whichever of Redis, Chromium, PostgreSQL, curl and git the tests would miss.
programs:
	@missing=""; \
	command -v redis-server > /dev/null || missing="$$missing redis-server"; \
	command -v curl > /dev/null || missing="$$missing curl"; \
	command -v git > /dev/null || missing="$$missing git"; \
	{ command -v chromium || command -v chromium-browser || command -v google-chrome; } > /dev/null \
		|| missing="$$missing chromium"; \
	{ command -v pg_ctl || ls /usr/lib/postgresql/*/bin/pg_ctl; } > /dev/null 2>&1 \
		|| missing="$$missing postgresql"; \
	if [ -n "$$missing" ]; then \
		command -v apt-get > /dev/null || { echo "Install$$missing, then try again."; exit 1; }; \
		echo "Installing$$missing"; \
		$(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq --yes --no-install-recommends $$missing > /dev/null; \
	fi
