# The commands of everyday work. Each does its own set-up; docs/building.md describes them.

PYTHON ?= python3
JOBS ?= $(shell nproc)

BIN := .venv/bin
CPP_SOURCES = $(shell find $(wildcard include python src tests) -name '*.cpp' -o -name '*.c' -o -name '*.h')
PYTHON_SOURCES := $(wildcard bench examples python/kiln scripts)

export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
# With paths relative to the checkout, clones share their compiled objects.
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: setup test lint format system-packages

setup: .venv/dev.installed
	cmake --preset dev --log-level=WARNING
	cmake --build --preset dev
	@ln -sf ../../build/dev/kiln $(BIN)/kiln
	@echo $(CURDIR)/build/dev/python > $$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/kiln.pth

test: lint
	build/dev/tests/kiln_tests --gtest_brief=1
	$(BIN)/pytest -q

# clang-tidy needs the build: its generated headers, and its record of what each source includes.
lint: setup
	@echo clang-format-19 --dry-run && clang-format-19 --dry-run --Werror $(CPP_SOURCES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy $(PYTHON_SOURCES)
	$(BIN)/python scripts/tidy.py build/dev --jobs $(JOBS)

format: .venv/dev.installed
	@echo clang-format-19 -i && clang-format-19 -i $(CPP_SOURCES)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

system-packages:
	@scripts/install_system_packages.sh

# Installs one of pyproject.toml's dependency groups into an environment, which is made if need be.
define install_group
$(PYTHON) -m venv $(@D)
$(@D)/bin/pip install --quiet 'pip>=25.1'
$(@D)/bin/pip install --quiet --group $(basename $(@F))
@touch $@
endef

.venv/%.installed: pyproject.toml | system-packages
	$(install_group)
