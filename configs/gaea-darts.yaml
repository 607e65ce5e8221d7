# GAEA DARTS, single-level, as the thesis runs it on NAS-Bench-201 (Section 9.B.1). search.bilevel=true is its other row.
space: {from: nb201, partial: 1, edge_weights: false}
batch_size: 64
search:
  epochs: 25
  optimizer: {name: sgd, lr: 0.025, momentum: 0.9, weight_decay: 3.0e-4}
  schedule: {ramp: 0, final: 0.04}
  clip: 5
  architecture: {name: exponentiated_gradient, lr: 0.1, floor: 1.0e-5}
