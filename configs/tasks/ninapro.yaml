# NAS-Bench-360: NinaPro. The candidates are those of the thesis; the authors' code stops at 7.
defaults:
  task: {kind: classification, input_scaling: none}
methods:
  dash:
    extends: thesis
    batch_size: 128
    tune.subsample: 0.2
  baby-dash: {extends: [ninapro/dash, baby-dash]}
  wrn: {extends: [ninapro/dash, backbone-only], batch_size: 128}
  gaea: {extends: gaea-nas-bench-360, batch_size: 128}
