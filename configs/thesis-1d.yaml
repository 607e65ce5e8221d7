# DASH as published, for 1D tasks. Convolutions are causal in search as well as in retraining.
extends: thesis
batch_size: 256
backbone: {name: wrn1d}
train:
  schedule: {milestones: [0.155, 0.305, 0.455, 0.605, 0.805]}
