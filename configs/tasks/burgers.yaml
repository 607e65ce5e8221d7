# Burgers' equation (Section 10.C.2). The thesis does not run DASH here: it gets the settings for dense tasks.
defaults:
  task: {kind: dense, loss: relative_l2, input_scaling: none, target_scaling: none}
methods:
  cnn: {extends: pde-cnn}
  fno: {extends: pde-cnn, backbone: fno}
  xd: {extends: burgers/cnn, space: xd, search.architecture: {name: adam, lr: 1.0e-3, weight_decay: 1.0e-4}}
  fno-xd:
    extends: burgers/fno
    space: xd
    search: {warmup: 0.5, architecture: {name: sgd, lr: 1.0e-4, momentum: 0.5, weight_decay: 1.0e-4}}
  dash: {extends: darcy-flow/dash}
