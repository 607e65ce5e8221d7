# GDAS on the simplex. The rate is the thesis's; the warm-up, temperatures and KL weight are the authors' code's.
extends: gaea-darts
space: {exclude: []}
search:
  epochs: 150
  bilevel: true
  warmup: 0.333
  sampling: hard
  temperature: 10
  final_temperature: 3.4
  architecture: {kl_weight: 0.01}
