# System packages by their Debian names. A package is there if its `probe.NAME` command succeeds, or,
# without one, if a program of its name is on the PATH.

SERVER_PACKAGES := python3 default-jdk-headless maven
DEMO_PACKAGES += cargo gcc python3-venv
PACKAGES += clippy rustfmt

probe.python3 := $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))'
probe.python3-venv := $(PYTHON) -c 'import ensurepip'
probe.default-jdk-headless := command -v javac
probe.maven := command -v mvn
probe.clippy := cargo clippy --version
probe.rustfmt := cargo fmt --version
probe.nodejs := command -v node

missing = $(foreach name,$(sort $1),$(shell ($(or $(probe.$(name)),command -v $(name))) >/dev/null 2>&1 || echo $(name)))

.PHONY: server-packages demo-packages packages

server-packages:
	@make/install-packages.sh $(call missing,$(SERVER_PACKAGES))

demo-packages:
	@make/install-packages.sh $(call missing,$(SERVER_PACKAGES) $(DEMO_PACKAGES))

packages:
	@make/install-packages.sh $(call missing,$(SERVER_PACKAGES) $(DEMO_PACKAGES) $(PACKAGES))
