# Checks for the whole Cargo workspace, and the core's own tests.

BUILD += build-rust
LINT += lint-rust
TEST += test-rust

build-rust:
	$(CARGO_BUILD) -p zklock

lint-rust:
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc $(CARGO_FLAGS) --no-deps -p zklock

test-rust:
	$(WITH_SERVER) cargo test $(CARGO_FLAGS) -p zklock
