title: The DARTS search space
seeds: 10
note: >
  Each of nasx's seeds is a search and a training of its own. The thesis selects one cell from five searches and trains
  it ten times, as the config three-stage does. Published hours are a V100's, for the search alone.
columns:
  best: {label: "CIFAR-10, best, %", task: cifar10, metric: accuracy, shown: percent error, statistic: lowest}
  mean: {label: "CIFAR-10, mean, %", task: cifar10, metric: accuracy, shown: percent error}
  top1: {label: "ImageNet, top-1, %", task: imagenet, metric: accuracy, shown: percent error}
  top5: {label: "ImageNet, top-5, %", task: imagenet, metric: top5_accuracy, shown: percent error}
rows:
  - name: NASNet-A
    published: {mean: "2.65", top1: "26.0", top5: "8.4"}
  - name: AmoebaNet-B
    published: {mean: "2.55 ± 0.05", top1: "24.3", top5: "7.6"}
  - name: ProxylessNAS
    published: {best: "2.08", top1: "24.9", top5: "7.5"}
  - name: ENAS
    published: {best: "2.89"}
  - name: RS-WS
    method: random-ws
    published: {best: "2.71", mean: "2.85 ± 0.08"}
    published_hours: {cifar10: 16.8}
  - name: ASNG
    published: {mean: "2.83 ± 0.14"}
  - name: SNAS
    published: {mean: "2.85 ± 0.02", top1: "27.3", top5: "9.2"}
  - name: DARTS (1st)
    method: darts
    published: {mean: "3.00 ± 0.14"}
    published_hours: {cifar10: 9.6}
  - name: DARTS (2nd)
    published: {mean: "2.76 ± 0.09", top1: "26.7", top5: "8.7"}
  - name: PDARTS
    published: {best: "2.50", top1: "24.4", top5: "7.4"}
  - name: PC-DARTS
    method: pc-darts
    published: {mean: "2.57 ± 0.07", top1: "24.2", top5: "7.3"}
    published_hours: {cifar10: 2.4, imagenet: 91.2}
  - name: GAEA PC-DARTS
    method: gaea-pc-darts
    published: {best: "2.39", mean: "2.50 ± 0.06", top1: "24.0", top5: "7.3"}
    published_hours: {cifar10: 2.4, imagenet: 91.2}
  - name: PC-DARTS, searched on CIFAR-10
    method: pc-darts
    searched_on: cifar10
    trained_as: transfer
    published: {top1: "25.1", top5: "7.8"}
  - name: GAEA PC-DARTS, searched on CIFAR-10
    method: gaea-pc-darts
    searched_on: cifar10
    trained_as: transfer
    published: {top1: "24.3", top5: "7.3"}
