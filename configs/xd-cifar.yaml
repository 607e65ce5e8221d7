# XD-operations in a small image classifier (Section 10.C.1). It goes after the backbone's config.
space: {from: xd, depth: 3, frequency_bias: true, gates: true, kernel_size: 5, circular: true}
