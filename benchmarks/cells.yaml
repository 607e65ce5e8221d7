# GAEA beside DARTS on NAS-Bench-201. The table scores the found cells, so they are not retrained. See docs/results.md.
- name: GAEA single-level
  data: CIFAR10_subset/cifar10_subset.npz
  seeds: [0, 1, 2]
  arguments: >-
    --config gaea-darts search.table={data}/NASBench201/nasbench201.csv
    search.augment.shift=4 search.augment.flip=true tune.trials=0 train.steps=1
- name: GAEA bilevel
  data: CIFAR10_subset/cifar10_subset.npz
  seeds: [0, 1, 2]
  arguments: >-
    --config gaea-darts search.bilevel=true search.table={data}/NASBench201/nasbench201.csv
    search.augment.shift=4 search.augment.flip=true tune.trials=0 train.steps=1
- name: DARTS bilevel
  data: CIFAR10_subset/cifar10_subset.npz
  seeds: [0, 1, 2]
  arguments: >-
    --config darts search.epochs=25 search.table={data}/NASBench201/nasbench201.csv
    search.augment.shift=4 search.augment.flip=true tune.trials=0 train.steps=1
