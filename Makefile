# The commands of everyday work. Each does its own set-up; docs/building.md describes them.

PYTHON ?= python3
JOBS ?= $(shell nproc)
BUNDLE_PYTHON ?= python3.12
LEGACY_PYTHON ?= python3.9

BIN := .venv/bin
WHEEL_VENV := .venv
# A framework is gigabytes, so its environment is shared by every checkout. bench/suite.py has the same path.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kiln
TORCH_VENV := $(CACHE)/bench-venv
FRAMEWORKS := $(TORCH_VENV)/export.installed $(CACHE)/tensorflow-venv/tensorflow.installed \
  $(CACHE)/paddle-venv/paddle.installed $(CACHE)/paddle2-venv/paddle2.installed $(CACHE)/legacy-venv/legacy.installed \
  $(CACHE)/caffe/caffe.installed
CPP_SOURCES = $(shell find $(wildcard backends examples include python src tests) -name '*.cpp' -o -name '*.cc' -o -name '*.c' -o -name '*.h' -o -name '*.hpp')
PYTHON_SOURCES := $(wildcard bench examples python/kiln scripts)

# Each step uses every core itself, and several install into one environment.
.NOTPARALLEL:

export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
# With paths relative to the checkout, clones share their compiled objects.
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: setup demo test test-full fuzz wheel gpu-bundle bench bench-formats bench-functions bench-compressed bench-training bench-sharding bench-scaling models frameworks lint format system-packages

setup: .venv/dev.installed
	cmake --preset dev --log-level=WARNING
	cmake --build --preset dev
	@ln -sf ../../build/dev/kiln $(BIN)/kiln
	@echo $(CURDIR)/build/dev/python > $$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/kiln.pth

demo: setup
	$(BIN)/python examples/demo.py

test: lint
	seq 0 $$(($(JOBS) - 1)) | GTEST_TOTAL_SHARDS=$(JOBS) xargs -P $(JOBS) -I % env GTEST_SHARD_INDEX=% build/dev/tests/kiln_tests --gtest_brief=1
	$(BIN)/pytest -q --numprocesses $(JOBS)

test-full: test .venv/browser.installed wheel frameworks models fuzz
	cmake --preset sanitize --log-level=WARNING
	cmake --build --preset sanitize --target kiln_tests
	build/sanitize/tests/kiln_tests --gtest_brief=1
	$(BIN)/pytest -q tests/full

fuzz: setup
	cmake --preset fuzz --log-level=WARNING
	cmake --build --preset fuzz
	$(BIN)/python -m tests.fuzz $(ONLY) --jobs $(JOBS) $(OPTIONS)

# auditwheel copies in the shared libraries that a plain system lacks. It finds patchelf on the PATH.
wheel: $(WHEEL_VENV)/wheel.installed
	@scripts/install_system_packages.sh g++-aarch64-linux-gnu
	rm -rf build/unrepaired build/repaired build/unpacked dist
	CMAKE_CXX_COMPILER_LAUNCHER=ccache $(WHEEL_VENV)/bin/pip wheel --verbose --no-deps --wheel-dir build/unrepaired .
	PATH="$(CURDIR)/$(WHEEL_VENV)/bin:$$PATH" auditwheel repair --wheel-dir build/repaired build/unrepaired/*.whl
	$(WHEEL_VENV)/bin/wheel unpack --dest build/unpacked build/repaired/*.whl
	$(WHEEL_VENV)/bin/python scripts/add_licences.py build/unpacked/*
	mkdir dist && $(WHEEL_VENV)/bin/wheel pack --dest-dir dist build/unpacked/*

gpu-bundle:
	$(MAKE) wheel PYTHON=$(BUNDLE_PYTHON) WHEEL_VENV=build/bundle-venv
	scripts/make_gpu_bundle.sh

bench: setup $(if $(MODEL),$(if $(ONLY),models),models)
	@$(BIN)/python -m bench $(ONLY) $(MODEL) $(OPTIONS)
	@$(if $(ONLY)$(MODEL)$(OPTIONS),,$(MAKE) --no-print-directory bench-formats bench-functions bench-compressed bench-training bench-sharding bench-scaling)

bench-formats: setup frameworks
	@$(BIN)/python -m bench.formats $(ONLY) $(OPTIONS)

bench-functions: setup $(CACHE)/jax-venv/jax.installed
	@$(BIN)/python -m bench.functions $(ONLY) $(OPTIONS)

bench-compressed: setup frameworks
	@$(MAKE) --no-print-directory models ONLY="$$($(PYTHON) -m bench.compressed.files)"
	@$(TORCH_VENV)/bin/python -m bench.compressed.export
	@$(BIN)/python -m bench.compressed $(ONLY) $(OPTIONS)

bench-training: setup $(TORCH_VENV)/export.installed
	@$(TORCH_VENV)/bin/python -m bench.training.networks
	@$(BIN)/python -m bench.training $(ONLY) $(OPTIONS)

bench-sharding: setup $(TORCH_VENV)/export.installed
	@$(MAKE) --no-print-directory models ONLY="vit resnet18 minilm gpt2_step"
	@$(TORCH_VENV)/bin/python -m bench.training.networks
	@$(BIN)/python -m bench.sharding $(ONLY) $(OPTIONS)

bench-scaling: setup
	@$(BIN)/python -m bench.scaling $(OPTIONS)

frameworks: $(FRAMEWORKS)
	@scripts/install_system_packages.sh darknet

# Exports what the cache lacks of ONLY, or else of the suite. PyTorch is installed only if there is something to export.
models: | system-packages
	@names=$$($(PYTHON) -m bench.suite $(ONLY)) && if [ -n "$$names" ]; then \
	  $(MAKE) --no-print-directory $(TORCH_VENV)/export.installed && $(TORCH_VENV)/bin/python -m bench.export $$names; \
	fi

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

$(CACHE)/%.installed: pyproject.toml | system-packages
	$(install_group)

$(CACHE)/legacy-venv/legacy.installed: PYTHON = $(LEGACY_PYTHON)

# Caffe is only in conda-forge, whose solver picks an OpenCV that it was not linked with.
$(CACHE)/caffe/caffe.installed:
	micromamba create --quiet --yes --prefix $(@D) --channel conda-forge caffe
	micromamba install --quiet --yes --prefix $(@D) --channel conda-forge --no-deps libopencv=4.2
	@touch $@

build/bundle-venv/%.installed: pyproject.toml | system-packages
	$(install_group)
