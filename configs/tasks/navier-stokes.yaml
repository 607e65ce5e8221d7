# Navier-Stokes (Section 10.C.2). The architecture rates are those of Table 10.10; the authors' code swaps the two.
defaults:
  task: {kind: dense, loss: relative_l2, input_scaling: position, target_scaling: position}
methods:
  cnn-1e-4: {extends: pde-cnn, batch_size: 10, train.optimizer.lr: 2.5e-3, train.loss_scale: 10}
  cnn-1e-5: {extends: navier-stokes/cnn-1e-4}
  fno-1e-4: {extends: navier-stokes/cnn-1e-4, backbone: fno}
  fno-1e-5: {extends: navier-stokes/fno-1e-4, backbone.modes: [8, 8, 4]}
  xd-1e-4:
    extends: navier-stokes/cnn-1e-4
    space: xd
    search.architecture: {name: sgd, lr: 5.0e-3, momentum: 0.5, weight_decay: 1.0e-4}
  xd-1e-5: {extends: navier-stokes/xd-1e-4, search.architecture.lr: 1.0e-3}
