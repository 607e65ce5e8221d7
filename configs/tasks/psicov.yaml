# NAS-Bench-360: PSICOV. Also the protein task of Section 10.C.3, whose width, window and epochs are not published.
defaults:
  task: {kind: dense, metric: mae8, also: [mae8_published], ignore: -1, input_scaling: none, target_scaling: none}
methods:
  dash:
    extends: thesis-dense
    batch_size: 8
    tune.subsample: 0.05
    tune.values: {lr: [0.01, 0.001, 0.0001], dropout: [0], weight_decay: [5.0e-5], momentum: [0.99]}
  baby-dash: {extends: [psicov/dash, baby-dash]}
  wrn: {extends: [psicov/dash, backbone-only], batch_size: 8, train.optimizer.lr: 0.01}
  gaea: {extends: gaea-nas-bench-360, batch_size: 8}
  resnet:
    space: none
    backbone: protein_resnet
    batch_size: 2
    task.loss: log_cosh
    tune.trials: 0
    train:
      epochs: 100
      optimizer: {name: rmsprop, lr: 1.0e-3, momentum: 0.9, weight_decay: 0}
      schedule: {shape: constant, ramp: 0}
  dilated-resnet: {extends: psicov/resnet, backbone.dilated: true}
  xd-4: {extends: psicov/resnet, space: xd, search: {warmup: 0.02, architecture: {name: adam, lr: 1.0e-4}}}
  xd-6: {extends: psicov/xd-4, search.architecture: {name: sgd, lr: 1.0e-4, momentum: 0.99}}
  xd-10: {extends: psicov/xd-4, search.architecture: {name: sgd, lr: 1.0e-3, momentum: 0.99}}
  xd-18: {extends: psicov/xd-4, search.architecture: {name: sgd, lr: 5.0e-4, momentum: 0.9}}
  xd-34: {extends: psicov/xd-18}
