# CIFAR-10 with its rows and columns shuffled, and no augmentation (Section 10.C.1).
defaults:
  task: {kind: classification}
methods:
  lenet: {extends: cifar10/lenet}
  resnet: {extends: cifar10/resnet}
  lenet-darts-ops:
    extends: cifar10/lenet
    space: {from: darts-ops, perturb: 0.875}
    search: {warmup: 0.25, architecture: {lr: 0.1}}
  lenet-xd:
    extends: [cifar10/lenet, xd-cifar]
    space.also: [max_pooling]
    search: {warmup: 0, architecture: {lr: 1.0e-3}}
  resnet-darts-ops:
    extends: cifar10/resnet
    space: {from: darts-ops, perturb: 0.875}
    search: {warmup: 0, architecture: {lr: 0.1}}
  resnet-xd:
    extends: [cifar10/resnet, xd-cifar]
    search: {warmup: 0, architecture: {lr: 1.0e-3}}
