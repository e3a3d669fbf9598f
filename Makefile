# Each part of the project has a file in make/ that adds its targets to the lists used below.
# tests/README.md describes the lists. A comment that starts with ## is a line of `make help`.

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
# Cargo and the suites are parallel inside, and system packages must come first.
.NOTPARALLEL:
MAKEFLAGS += --no-builtin-rules --no-print-directory

PYTHON ?= python3
CARGO_FLAGS := --release --locked
CARGO_BUILD := cargo build $(CARGO_FLAGS)
JAVAC := javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -encoding UTF-8 --release 17 -Xlint:all -Werror

HARNESS := PYTHONPATH=tests $(PYTHON) -m harness
WITH_SERVER := $(HARNESS) run --
CURATOR_JARS := build/jars/curator
# Curator's jars refer to annotations and class paths that they do not ship.
CURATOR_JAVAC := $(JAVAC) -Xlint:-classfile,-path -cp '$(CURATOR_JARS)/*'

VENV_PYTHON := build/venv/bin/python
VENV := build/venv/.complete
VENV_MATURIN := build/venv/.maturin
PYTEST := $(VENV_PYTHON) -m pytest
MYPY := $(VENV_PYTHON) -m mypy
PEER_DRIVERS := build/drivers/curator/CuratorDriver.class $(VENV)

# Emptied, since make predefines LINT and the environment may set any of them.
$(foreach list,BUILD LINT TEST TEST_INSTALL DRIVERS BUYERS PACKAGES DEMO_PACKAGES,$(eval $(list) :=))

include $(sort $(wildcard make/*.mk))

.PHONY: help build drivers buyers lint test test-install zookeeper
.PHONY: $(BUILD) $(LINT) $(TEST) $(TEST_INSTALL)

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 18

build: packages $(BUILD) ## Build the library for every language

drivers: $(DRIVERS)

buyers: $(BUYERS)

lint: packages $(LINT) ## Run every linter and type checker

test: packages $(TEST) ## Run every suite against real servers

test-install: packages $(TEST_INSTALL) ## Try each way to install, outside the checkout

zookeeper: server-packages ## Run a ZooKeeper server on a free loopback port until Ctrl-C
	@$(HARNESS) serve --production
