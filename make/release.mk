# The version, which is set in the root Cargo.toml, and the release files.

LINT += lint-version

VERSION = $(shell sed -n 's/^version = "\(.*\)"$$/\1/p' Cargo.toml)
DIST_NAME = zklock-$(VERSION)-linux-$(shell uname -m)

# The files that cannot read Cargo.toml, and the edit that puts the version into them.
VERSIONED := package.json package-lock.json bindings/java/pom.xml docs/java.md
SET_VERSION = sed -e '/"name": "zklock",/{n;s/"version": ".*"/"version": "$(VERSION)"/}' \
	-e 's|^  <version>.*</version>|  <version>$(VERSION)</version>|'

.PHONY: version dist

version: ## Copy the version from Cargo.toml to the files that repeat it
	$(SET_VERSION) -i $(VERSIONED)
	cargo update --workspace

lint-version:
	@for file in $(VERSIONED); do \
		$(SET_VERSION) $$file | cmp -s - $$file || { echo "$$file has another version: run \`make version\`" >&2; exit 1; }; \
	done

dist: build ## Build the release files into build/dist
	rm -rf build/dist
	$(MAKE) install PREFIX=/usr/local DESTDIR=build/dist/stage
	install -D -m 644 -t build/dist/stage/usr/local/share/doc/zklock README.md LICENSE-*
	tar --create --gzip --owner=0 --group=0 --file build/dist/$(DIST_NAME).tar.gz --directory build/dist/stage usr
	rm -r build/dist/stage
	cp build/python/*.whl build/dist
	build/venv/bin/maturin sdist --out build/dist
	npm pack --silent --pack-destination build/dist
	cp $(ZKLOCK_JAR) build/dist/$(DIST_NAME).jar
	cp build/kotlin/zklock-kotlin.jar build/dist/$(DIST_NAME)-kotlin.jar
	cp build/zklock.gem build/dist/$(DIST_NAME).gem
