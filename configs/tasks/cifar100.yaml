# NAS-Bench-360: CIFAR-100. Also a data set of NAS-Bench-201.
defaults:
  task: {kind: classification}
  train.augment: {shift: 4, flip: true}
methods:
  dash:
    extends: thesis
    batch_size: 64
    search.augment: {shift: 4, flip: true}
    search.architecture.gradient_divisor: 5000
    tune.subsample: 0.01
  baby-dash: {extends: [cifar100/dash, baby-dash]}
  wrn: {extends: [cifar100/dash, backbone-only], batch_size: 128, train.augment.cutout: 16}
  gaea: {extends: gaea-nas-bench-360, batch_size: 128, train.augment: {shift: 4, flip: true, cutout: 16}}
  nb201-random: {extends: [random-ws, nas-bench-201], search.augment: {shift: 4, flip: true}}
  nb201-gdas: {extends: [gdas, nas-bench-201], search.augment: {shift: 4, flip: true}}
  nb201-gaea-gdas: {extends: [gaea-gdas, nas-bench-201], search.augment: {shift: 4, flip: true}}
  nb201-darts: {extends: [darts, nas-bench-201], search.augment: {shift: 4, flip: true}}
  nb201-darts-erm: {extends: [darts, nas-bench-201], search.augment: {shift: 4, flip: true}, search.bilevel: false}
  nb201-gaea: {extends: [gaea-darts, nas-bench-201], search.augment: {shift: 4, flip: true}, search.bilevel: true}
  nb201-gaea-erm: {extends: [gaea-darts, nas-bench-201], search.augment: {shift: 4, flip: true}}
