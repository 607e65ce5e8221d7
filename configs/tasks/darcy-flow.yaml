# NAS-Bench-360: Darcy flow at 85 x 85.
defaults:
  task: {kind: dense, loss: relative_l2, input_scaling: position, target_scaling: position}
methods:
  dash:
    extends: thesis-dense
    batch_size: 10
    backbone.coordinates: true
    search.loss_scale: 10
    train.loss_scale: 10
    tune.subsample: 0.1
  baby-dash: {extends: [darcy-flow/dash, baby-dash]}
  wrn: {extends: [darcy-flow/dash, backbone-only], batch_size: 8, train.optimizer.lr: 0.01, train.loss_scale: 8}
  gaea: {extends: gaea-nas-bench-360, batch_size: 8}
