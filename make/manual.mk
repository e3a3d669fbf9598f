# The manual's snippets and links.

TEST += test-docs

test-docs: drivers build-cli
	$(WITH_SERVER) cargo test $(CARGO_FLAGS) -p zklock-examples --doc
	$(PYTEST) tests/docs
