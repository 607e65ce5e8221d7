# A mixture of the DARTS operations in place of each convolution: the thesis's baseline for XD.
kind: darts-ops
perturb: 0.1

defaults:
  search:
    retrain: false
    architecture: {name: adam, lr: 1.0e-2, scheduled: true}
