# The DARTS space, searched as PC-DARTS does: through a quarter of the channels, with a weight for each edge.
kind: cell
wiring: darts
parents: [2, 2, 2, 2]
partial: 4
edge_weights: true
operations:
  - {name: none, type: zero}
  - {name: max_pool_3x3, type: max_pool, norm_in_search: true}
  - {name: avg_pool_3x3, type: average_pool, norm_in_search: true}
  - {name: skip_connect, type: identity}
  - {name: sep_conv_3x3, type: conv, separable: true, repeats: 2}
  - {name: sep_conv_5x5, type: conv, separable: true, repeats: 2, kernel_size: 5}
  - {name: dil_conv_3x3, type: conv, separable: true, dilation: 2}
  - {name: dil_conv_5x5, type: conv, separable: true, dilation: 2, kernel_size: 5}

published:
  DARTS_V2: >-
    Genotype(
    normal=[('sep_conv_3x3', 0), ('sep_conv_3x3', 1), ('sep_conv_3x3', 0), ('sep_conv_3x3', 1),
    ('sep_conv_3x3', 1), ('skip_connect', 0), ('skip_connect', 0), ('dil_conv_3x3', 2)],
    normal_concat=[2, 3, 4, 5],
    reduce=[('max_pool_3x3', 0), ('max_pool_3x3', 1), ('skip_connect', 2), ('max_pool_3x3', 1),
    ('max_pool_3x3', 0), ('skip_connect', 2), ('skip_connect', 2), ('max_pool_3x3', 1)],
    reduce_concat=[2, 3, 4, 5])
  GAEA_CIFAR10: >-
    Genotype(
    normal=[('sep_conv_3x3', 1), ('skip_connect', 0), ('sep_conv_3x3', 1), ('skip_connect', 2),
    ('sep_conv_3x3', 1), ('sep_conv_3x3', 2), ('sep_conv_3x3', 0), ('dil_conv_3x3', 4)],
    normal_concat=[2, 3, 4, 5],
    reduce=[('max_pool_3x3', 0), ('max_pool_3x3', 1), ('sep_conv_5x5', 0), ('sep_conv_5x5', 2),
    ('dil_conv_3x3', 3), ('sep_conv_5x5', 2), ('sep_conv_5x5', 4), ('sep_conv_3x3', 1)],
    reduce_concat=[2, 3, 4, 5])
  GAEA_ImageNet: >-
    Genotype(
    normal=[('skip_connect', 1), ('skip_connect', 0), ('sep_conv_3x3', 2), ('sep_conv_3x3', 1),
    ('sep_conv_5x5', 2), ('sep_conv_3x3', 0), ('sep_conv_5x5', 3), ('sep_conv_5x5', 2)],
    normal_concat=[2, 3, 4, 5],
    reduce=[('max_pool_3x3', 1), ('sep_conv_3x3', 0), ('sep_conv_5x5', 1), ('dil_conv_5x5', 2),
    ('sep_conv_3x3', 1), ('sep_conv_3x3', 3), ('sep_conv_5x5', 1), ('max_pool_3x3', 2)],
    reduce_concat=[2, 3, 4, 5])

defaults:
  backbone: {name: cells, cells: 8, channels: 16}
