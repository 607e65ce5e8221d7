# ImageNet-16-120, a data set of NAS-Bench-201.
defaults:
  task: {kind: classification}
  train.augment: {shift: 2, flip: true}
methods:
  nb201-random: {extends: [random-ws, nas-bench-201], search.augment: {shift: 2, flip: true}}
  nb201-gdas: {extends: [gdas, nas-bench-201], search.augment: {shift: 2, flip: true}}
  nb201-gaea-gdas: {extends: [gaea-gdas, nas-bench-201], search.augment: {shift: 2, flip: true}}
  nb201-darts: {extends: [darts, nas-bench-201], search.augment: {shift: 2, flip: true}}
  nb201-darts-erm: {extends: [darts, nas-bench-201], search.augment: {shift: 2, flip: true}, search.bilevel: false}
  nb201-gaea: {extends: [gaea-darts, nas-bench-201], search.augment: {shift: 2, flip: true}, search.bilevel: true}
  nb201-gaea-erm: {extends: [gaea-darts, nas-bench-201], search.augment: {shift: 2, flip: true}}
