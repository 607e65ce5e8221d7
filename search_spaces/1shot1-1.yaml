# Space 1 of NAS-Bench-1Shot1: each node chooses one operation and its parents.
kind: cell
wiring: 1shot1
parents: [1, 2, 2, 2]
output_parents: 2
partial: 4
operations:
  - {name: maxpool3x3, type: max_pool}
  - {name: conv3x3-bn-relu, type: conv, relu: after}
  - {name: conv1x1-bn-relu, type: conv, relu: after, kernel_size: 1}

defaults:
  backbone: {name: cells, cells: 9, channels: 16}
