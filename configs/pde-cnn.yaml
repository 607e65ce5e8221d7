# The CNN of Section 10.C.2 with the recipe of Li et al. (2021), whose loss is a sum over the batch.
space: none
backbone: pde_cnn
batch_size: 20
tune: {trials: 0}
train:
  epochs: 500
  optimizer: {name: adam, lr: 1.0e-3, weight_decay: 1.0e-4}
  schedule: {shape: constant, ramp: 0, milestones: [0.2, 0.4, 0.6, 0.8], factor: 0.5}
  loss_scale: 20
