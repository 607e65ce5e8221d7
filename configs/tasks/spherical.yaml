# NAS-Bench-360: CIFAR-100 projected onto a sphere.
defaults:
  task: {kind: classification, input_scaling: none}
methods:
  dash:
    extends: thesis
    batch_size: 64
    search.architecture.gradient_divisor: 500
    tune.subsample: 0.01
  baby-dash: {extends: [spherical/dash, baby-dash]}
  wrn: {extends: [spherical/dash, backbone-only], batch_size: 128}
  gaea: {extends: gaea-nas-bench-360, batch_size: 128}
