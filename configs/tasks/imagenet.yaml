# ImageNet-1K. The task crops and mirrors by itself. For Section 10.C.6 the thesis gives the candidates and the epochs;
# the rest is its DASH recipe for the WRN, and the optimizer of Liu et al. (2022), without their mixing, for ConvNeXt.
defaults:
  task: {kind: classification, also: [top5_accuracy]}
methods:
  gaea-pc-darts: {extends: gaea-imagenet, space.cell: null, search.subsample: 0.125, search.augment: {shift: 0, flip: false}}
  pc-darts:
    extends: imagenet/gaea-pc-darts
    search.architecture: {name: adam, lr: 6.0e-3, momentum: 0.5, weight_decay: 1.0e-3, floor: 0}
  transfer: {extends: gaea-imagenet}
  wrn-dash:
    extends: thesis
    batch_size: 256
    space: {kernel_sizes: [3, 5, 7, 9, 11], dilations: [1, 3, 7]}
    search.epochs: 10
    tune.trials: 0
    train.epochs: 50
  wrn: {extends: [imagenet/wrn-dash, backbone-only]}
  convnext-dash:
    extends: imagenet/wrn-dash
    backbone: timm/convnext_tiny
    batch_size: 4096
    search.batch_size: 256
    train:
      epochs: 300
      optimizer: {name: adamw, lr: 4.0e-3, nesterov: false, weight_decay: 0.05}
      schedule: {shape: cosine, ramp: 0.067, milestones: []}
      label_smoothing: 0.1
  convnext: {extends: [imagenet/convnext-dash, backbone-only]}
