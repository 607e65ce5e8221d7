# Train the cell that GAEA PC-DARTS found on ImageNet, in the ImageNet network. space.cell=null searches instead.
extends: gaea-pc-darts
space: {cell: GAEA_ImageNet}
backbone: {cells: 14, channels: 48, stem: imagenet, drop_path: 0}
batch_size: 1024
search:
  batch_size: 1024
  warmup: 0.7
  optimizer: {lr: 0.5}
train:
  epochs: 250
  optimizer: {lr: 0.5, weight_decay: 3.0e-5}
  schedule: {shape: linear, ramp: 0.02}
  augment: {shift: 0, cutout: 0}
  label_smoothing: 0.1
