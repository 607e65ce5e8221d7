# DASH as published, for 2D dense tasks.
extends: thesis
batch_size: 10
search:
  optimizer: {lr: 0.01}
  architecture: {lr: 0.005, size_measure: kernel_size, size_penalty: 1.0e-4}
