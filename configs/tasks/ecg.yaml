# NAS-Bench-360: ECG.
defaults:
  task: {kind: classification, metric: macro_f1_by_group, also: [ecg_f1_by_batch], input_scaling: none}
methods:
  dash:
    extends: thesis-1d
    batch_size: 1024
    tune.subsample: 0.05
  baby-dash: {extends: [ecg/dash, baby-dash]}
  dash-tcn: {extends: ecg/dash, backbone: tcn}
  wrn: {extends: [ecg/dash, backbone-only], batch_size: 256, backbone.width: 64, backbone.causal: false}
  tcn: {extends: [ecg/dash-tcn, backbone-only]}
  gaea: {extends: gaea-nas-bench-360, batch_size: 256}
