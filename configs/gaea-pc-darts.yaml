# GAEA PC-DARTS (Section 9.B.1): search a small network, then train the CIFAR network.
space: {from: darts, partial: 4, edge_weights: true}
backbone: {name: cells, cells: 20, channels: 36, drop_path: 0.3, auxiliary: 0.4}
batch_size: 128
search:
  backbone: {cells: 8, channels: 16}
  batch_size: 256
  epochs: 50
  bilevel: true
  warmup: 0.2
  optimizer: {name: sgd, lr: 0.1, momentum: 0.9, weight_decay: 3.0e-4}
  schedule: {ramp: 0}
  clip: 5
  augment: {shift: 4, flip: true}
  architecture: {name: exponentiated_gradient, lr: 0.1, floor: 1.0e-5}
tune: {trials: 0}
train:
  epochs: 600
  optimizer: {name: sgd, lr: 0.025, momentum: 0.9, weight_decay: 3.0e-4}
  schedule: {ramp: 0}
  clip: 5
  augment: {shift: 4, flip: true, cutout: 16}
