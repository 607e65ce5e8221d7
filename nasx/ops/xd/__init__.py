"""XD-operations (Section 10.2): convolutions whose Fourier transforms are learned."""
