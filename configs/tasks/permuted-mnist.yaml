# Permuted MNIST (Section 10.C.4).
defaults:
  task: {kind: classification}
methods:
  tcn:
    space: none
    backbone: {name: tcn, blocks: 8, width: 25, kernel_size: 7, norm: false}
    batch_size: 64
    tune.trials: 0
    train:
      epochs: 20
      optimizer: {name: adam, lr: 2.0e-3, weight_decay: 0}
      schedule: {shape: constant, ramp: 0, milestones: [0.5], factor: 0.1}
  undilated-tcn: {extends: permuted-mnist/tcn, backbone.dilated: false}
  tcn-xd:
    extends: permuted-mnist/tcn
    space: {from: xd, depth: 3, frequency_bias: true, gates: true}
    search: {architecture: {lr: 2.0e-4}}
  undilated-tcn-xd: {extends: permuted-mnist/tcn-xd, backbone.dilated: false}
