PYTHON ?= python3
PYTHONS := >=3.11,<3.14
BIN := .venv/bin
TORCH := torch==2.13.0
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

.PHONY: demo check test lint lowest install tagger programs servers llama studio torch

demo: install
	@exec $(BIN)/labelthrift demo $(if $(MIDWAY),--midway)

check: lint
	$(BIN)/pytest --quiet --numprocesses auto --dist worksteal -m "not servers"

test: .venv/dev-installed
	@$(MAKE) --no-print-directory --jobs 3 --output-sync studio torch lint programs servers $(if $(ALL),llama)
ifneq ($(shell command -v npx),)
	npx --yes dockerfile-utils@0.16.3 lint docker/Dockerfile
endif
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(if $(ALL),,-m "not slow")

# The quick tests, on the oldest release of each dependency that pyproject.toml allows.
lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python .venv .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable '.[postgres]'
	$(BIN)/uv pip install --quiet --python .venv/lowest hypothesis playwright pytest pytest-xdist
	.venv/lowest/bin/pytest --quiet --numprocesses auto --dist worksteal -m "not servers"

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

# Any Python can fetch uv. uv then finds one that labelthrift and Label Studio run on, or downloads it.
$(BIN)/uv:
	@first=$$(mktemp -d) && trap 'rm -rf "$$first"' EXIT && \
	$(PYTHON) -m venv "$$first" && \
	"$$first/bin/python" -m pip install --quiet --disable-pip-version-check uv && \
	{ PATH="$$(dirname "$$(command -v $(PYTHON))"):$$PATH" "$$first/bin/uv" venv --quiet \
		--allow-existing --python-preference system --python "$(PYTHONS)" --no-project .venv || \
		{ echo "No Python $(PYTHONS) was found or could be downloaded. Install one, and try again."; exit 1; }; } && \
	"$$first/bin/uv" pip install --quiet --python .venv uv pip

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

# llama.cpp's server, for the slow test of --llm.
llama: | $(BIN)/uv
ifneq ($(CONDA),)
	@test -e $(BIN)/llama-server || { rm -rf .venv/llama && \
		$(CONDA) create --quiet --yes --prefix $(CURDIR)/.venv/llama --override-channels \
			--channel conda-forge llama.cpp > /dev/null && ln -sf ../llama/bin/llama-server $(BIN); }
endif

# PyTorch gets an environment of its own, which also sees ours. Beside spaCy it would slow every
# start, and the other tests would not be of the plain install. Where PyTorch's own index of CPU
# builds cannot be reached, pip takes the build that its index has.
torch: .venv/torch/installed
.venv/torch/installed: .venv/dev-installed
	$(BIN)/uv venv --quiet --clear --python .venv .venv/torch
	echo "import site; site.addsitedir('$$(echo $(CURDIR)/.venv/lib/python3*/site-packages)')" \
		> "$$(echo .venv/torch/lib/python3*/site-packages)/ours.pth"
	$(BIN)/uv pip install --quiet --python .venv/torch --torch-backend cpu $(TORCH) 2> /dev/null || true
	$(BIN)/pip --python .venv/torch install --quiet --no-compile $(TORCH) 'transformers>=5' accelerate
	@touch $@

studio: .venv/dev-installed
	$(BIN)/python -c 'from tests.support.studio_server import install; install()'

# Installs whichever programs the tests would miss.
programs:
	@missing=""; \
	command -v redis-server > /dev/null || missing="$$missing redis-server"; \
	{ command -v nginx || ls /usr/sbin/nginx; } > /dev/null 2>&1 || missing="$$missing nginx-light"; \
	{ command -v pgbouncer || ls /usr/sbin/pgbouncer; } > /dev/null 2>&1 || missing="$$missing pgbouncer"; \
	command -v openssl > /dev/null || missing="$$missing openssl"; \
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
