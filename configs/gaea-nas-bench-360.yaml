# GAEA PC-DARTS as a general method, without what only suits natural images. The thesis takes this row from
# NAS-Bench-360 and gives no settings: these are its own for CIFAR-10, with DASH's 200 epochs of training.
extends: gaea-pc-darts
backbone: {auxiliary: 0}
search:
  batch_size: null
  augment: {shift: 0, flip: false}
train:
  epochs: 200
  augment: {shift: 0, flip: false, cutout: 0}
