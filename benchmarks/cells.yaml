# GAEA beside DARTS on NAS-Bench-201, with a supernet that 2 cores can train. See docs/results.md.
# The table scores the found cells, so they are not retrained.
- name: GAEA
  data: CIFAR10_subset/cifar10_subset.npz
  seeds: [0, 1, 2]
  arguments: >-
    --config gaea-darts backbone.cells=3 search.epochs=15 search.table={data}/NASBench201/nasbench201.csv
    search.augment.shift=4 search.augment.flip=true tune.trials=0 train.steps=1
- name: DARTS
  data: CIFAR10_subset/cifar10_subset.npz
  seeds: [0, 1, 2]
  arguments: >-
    --config darts backbone.cells=3 search.epochs=15 search.table={data}/NASBench201/nasbench201.csv
    search.augment.shift=4 search.augment.flip=true tune.trials=0 train.steps=1
