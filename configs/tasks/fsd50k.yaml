# NAS-Bench-360: FSD50K.
defaults:
  task: {kind: multilabel, metric: average_precision_by_group, input_scaling: none}
methods:
  dash:
    extends: thesis
    batch_size: 128
    task.positive_weight: 10
    tune.subsample: 0.05
    tune.values: {lr: [0.01, 0.001, 0.0001], dropout: [0], weight_decay: [5.0e-5], momentum: [0.99]}
  baby-dash: {extends: [fsd50k/dash, baby-dash]}
  wrn: {extends: [fsd50k/dash, backbone-only], batch_size: 256, task.positive_weight: 1}
  gaea: {extends: gaea-nas-bench-360, batch_size: 256}
