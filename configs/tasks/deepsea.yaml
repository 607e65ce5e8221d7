# NAS-Bench-360: DeepSEA.
defaults:
  task: {kind: multilabel, also: [auroc_by_batch]}
methods:
  dash:
    extends: thesis-1d
    batch_size: 256
    task.positive_weight: 4
    search.architecture.gradient_divisor: 10
    tune.subsample: 0.05
  baby-dash: {extends: [deepsea/dash, baby-dash]}
  dash-tcn: {extends: deepsea/dash, backbone: tcn}
  wrn: {extends: [deepsea/dash, backbone-only], batch_size: 256, backbone.width: 64, backbone.causal: false, task.positive_weight: 1}
  tcn: {extends: [deepsea/dash-tcn, backbone-only]}
  gaea: {extends: gaea-nas-bench-360, batch_size: 256}
