"""Search spaces: how a model becomes a supernet, and a supernet an architecture and a network."""
