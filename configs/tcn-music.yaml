# The TCN of Bai, Kolter and Koltun (2018) on music: one piece a step, and the epoch with the best validation loss.
space: none
backbone: {name: tcn, width: 150, norm: false}
batch_size: 1
tune: {trials: 0}
train:
  epochs: 100
  optimizer: {name: adam, lr: 1.0e-3, weight_decay: 0}
  schedule: {shape: constant, ramp: 0}
  plateau: {epochs: 3, after: 0.1, factor: 0.1}
  clip: 0.4
  keep: best
