# DASH as published, for 2D point-prediction tasks: Section 10.C.5, with the settings that only the authors' code has.
# Their milestones apply once the epoch exceeds them, hence 0.61 for "epoch 60 of 100".
batch_size: 64
space:
  depthwise: true
backbone:
  name: wrn
  widen: 4
  pool: 1
search:
  epochs: 100
  subsample: 0.2
  backbone: {widen: 1}
  optimizer: &sgd {name: sgd, lr: 0.1, momentum: 0.9, nesterov: true, weight_decay: 5.0e-4}
  schedule: {shape: constant, ramp: 0, milestones: [0.61]}
  clip: 1
  sampling: gumbel
  architecture:
    <<: *sgd
    lr: 0.05
    scheduled: true
    clipped: true
    normalize: l2
    gradient_divisor: 100
    size_penalty: 1.0e-5
tune:
  epochs: 80
  subsample: 0.1
  values:
    lr: [0.1, 0.01, 0.001]
    dropout: [0, 0.05]
    weight_decay: [5.0e-4, 5.0e-6]
    momentum: [0.9, 0.99]
train:
  epochs: 200
  optimizer: *sgd
  schedule: {shape: constant, ramp: 0, milestones: [0.305, 0.605, 0.805]}
