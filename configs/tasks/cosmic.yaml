# NAS-Bench-360: Cosmic.
defaults:
  task:
    kind: segmentation
    metric: auroc
    also: [auroc_thresholded, false_negative_rate_by_batch]
    ignore: -1
    input_scaling: none
methods:
  dash:
    extends: thesis-dense
    batch_size: 4
    search.architecture.gradient_divisor: 1000
    tune.subsample: 0.01
    tune.values: {lr: [0.01, 0.001, 0.0001], dropout: [0], weight_decay: [5.0e-5], momentum: [0.99]}
  baby-dash: {extends: [cosmic/dash, baby-dash]}
  wrn: {extends: [cosmic/dash, backbone-only], batch_size: 8, train.optimizer.lr: 0.01}
  gaea: {extends: gaea-nas-bench-360, batch_size: 8}
