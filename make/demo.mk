# The flash sale, with its Curator and Rust buyers, and the other Rust example.

BUYERS += build/buyers/curator/CuratorBuyer.class rust-examples
LINT += lint-demo
TEST += test-demo

build/buyers/curator/CuratorBuyer.class: examples/flash-sale/CuratorBuyer.java | $(CURATOR_JARS)
	$(CURATOR_JAVAC) -d $(@D) $<

.PHONY: rust-examples demo

rust-examples:
	$(CARGO_BUILD) -p zklock-examples

demo: demo-packages buyers ## Run the flash sale, on a server of its own or on HOSTS=...
	@PYTHONPATH=tests $(PYTHON) examples/flash-sale/sale.py --hosts="$$HOSTS" $(SALE_FLAGS)

lint-demo: $(VENV)
	$(MYPY) examples/flash-sale/sale.py

test-demo: $(VENV) buyers
	$(PYTEST) tests/demo
