# NAS-Bench-201: six edges between four nodes. As in the thesis, search leaves out the zero operation.
kind: cell
wiring: nb201
parents: [1, 2, 3]
exclude: [none]
operations:
  - {name: none, type: zero}
  - {name: skip_connect, type: identity}
  - {name: nor_conv_1x1, type: conv, kernel_size: 1}
  - {name: nor_conv_3x3, type: conv}
  - {name: avg_pool_3x3, type: average_pool}

defaults:
  backbone: {name: cells, cells: 15, channels: 16}
