# CIFAR-10: the small backbones of Section 10.C.1, the DARTS space, and NAS-Bench-201.
defaults:
  task: {kind: classification}
  train.augment: {shift: 4, flip: true}
methods:
  lenet:
    space: none
    backbone: lenet
    batch_size: 128
    tune.trials: 0
    train:
      epochs: 200
      optimizer: {name: sgd, lr: 0.01, momentum: 0.9, weight_decay: 1.0e-4}
      schedule: {shape: constant, ramp: 0, milestones: [0.5, 0.75], factor: [0.5, 0.2]}
  resnet: {extends: cifar10/lenet, backbone: resnet, train.optimizer.lr: 0.1, train.schedule.factor: 0.1}
  lenet-darts-ops:
    extends: cifar10/lenet
    space: {from: darts-ops, perturb: 0.1}
    search: {warmup: 0, architecture: {lr: 0.1}}
  lenet-xd:
    extends: [cifar10/lenet, xd-cifar]
    space.also: [max_pooling]
    search: {warmup: 0, architecture: {lr: 1.0e-4}}
  resnet-darts-ops:
    extends: cifar10/resnet
    space: {from: darts-ops, perturb: 0.1}
    search: {warmup: 0, architecture: {lr: 1.0e-3}}
  resnet-xd:
    extends: [cifar10/resnet, xd-cifar]
    search: {warmup: 0.25, architecture: {lr: 1.0e-4}}
  gaea-pc-darts: {extends: gaea-pc-darts}
  pc-darts: {extends: pc-darts}
  darts:
    extends: pc-darts
    space: {partial: 1, edge_weights: false}
    search: {batch_size: 64, warmup: 0, optimizer: {lr: 0.025}, schedule: {final: 0.04}}
  random-ws:
    extends: cifar10/darts
    search:
      epochs: 100
      sampling: uniform
      bilevel: false
      architecture: {name: exponentiated_gradient, lr: 0.1, momentum: 0.9, weight_decay: 0}
  nb201-random: {extends: [random-ws, nas-bench-201], search.augment: {shift: 4, flip: true}}
  nb201-gdas: {extends: [gdas, nas-bench-201], search.augment: {shift: 4, flip: true}}
  nb201-gaea-gdas: {extends: [gaea-gdas, nas-bench-201], search.augment: {shift: 4, flip: true}}
  nb201-darts: {extends: [darts, nas-bench-201], search.augment: {shift: 4, flip: true}}
  nb201-darts-erm: {extends: [darts, nas-bench-201], search.augment: {shift: 4, flip: true}, search.bilevel: false}
  nb201-gaea: {extends: [gaea-darts, nas-bench-201], search.augment: {shift: 4, flip: true}, search.bilevel: true}
  nb201-gaea-erm: {extends: [gaea-darts, nas-bench-201], search.augment: {shift: 4, flip: true}}
