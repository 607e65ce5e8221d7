# XD-operations: each convolution's Fourier transforms become learnable butterflies.
kind: xd
depth: 1

# Settings of a run in this space, unless its config says otherwise.
defaults:
  search:
    retrain: false
    architecture: {name: adam, lr: 1.0e-3, scheduled: true}
