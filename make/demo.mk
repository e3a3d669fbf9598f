# The flash sale, with its Curator buyer.

BUYERS += build/buyers/curator/CuratorBuyer.class
LINT += lint-demo

build/buyers/curator/CuratorBuyer.class: examples/flash-sale/CuratorBuyer.java | $(CURATOR_JARS)
	$(CURATOR_JAVAC) -d $(@D) $<

.PHONY: demo
demo: demo-packages buyers ## Run the flash sale, on a server of its own or on HOSTS=...
	@PYTHONPATH=tests $(PYTHON) examples/flash-sale/sale.py --hosts="$$HOSTS" $(SALE_FLAGS)

lint-demo: $(VENV)
	$(MYPY) examples/flash-sale/sale.py
