# PC-DARTS with softmax logits under Adam.
extends: gaea-pc-darts
search:
  architecture: {name: adam, lr: 3.0e-4, momentum: 0.5, weight_decay: 1.0e-3, floor: 0}
