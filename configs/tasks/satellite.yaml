# NAS-Bench-360: Satellite.
defaults:
  task: {kind: classification, input_scaling: none}
methods:
  dash:
    extends: thesis-1d
    batch_size: 256
    tune.subsample: 0.01
  baby-dash: {extends: [satellite/dash, baby-dash]}
  dash-tcn: {extends: satellite/dash, backbone: tcn}
  wrn: {extends: [satellite/dash, backbone-only], batch_size: 4096, backbone.width: 64, backbone.causal: false}
  tcn: {extends: [satellite/dash-tcn, backbone-only]}
  gaea: {extends: gaea-nas-bench-360, batch_size: 4096}
