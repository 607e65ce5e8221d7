# Darcy flow at each resolution (Section 10.C.2).
defaults:
  task: {kind: dense, loss: relative_l2, input_scaling: position, target_scaling: position}
methods:
  cnn: {extends: pde-cnn}
  fno: {extends: pde-cnn, backbone: fno}
  xd: &xd {extends: darcy/cnn, space: xd, search.architecture: {name: sgd, lr: 0.1, momentum: 0.5, weight_decay: 1.0e-4}}
  fno-xd: {<<: *xd, extends: darcy/fno}
  dash: {extends: darcy-flow/dash}
