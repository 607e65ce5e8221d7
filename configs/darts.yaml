# First-order DARTS: softmax logits under Adam, bilevel.
extends: gaea-darts
search:
  epochs: 50
  bilevel: true
  architecture: {name: adam, lr: 3.0e-4, momentum: 0.5, weight_decay: 1.0e-3, floor: 0}
