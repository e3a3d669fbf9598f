# Secured and older servers, other lock libraries on the same path, and what goes over the wire.

TEST += test-deployments

test-deployments: rust-driver $(PEER_DRIVERS)
	$(PYTEST) tests/deployments
