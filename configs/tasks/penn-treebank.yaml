# Penn Treebank, word by word (Section 10.C.4).
defaults:
  task: {kind: next_step, loss: cross_entropy, metric: perplexity, ignore: -1}
methods:
  tcn:
    space: none
    backbone: {name: tcn, blocks: 4, width: 600, kernel_size: 3, dropout: 0.5, norm: false, embedding: 0.25}
    batch_size: 16
    tune.trials: 0
    train:
      epochs: 100
      optimizer: {name: sgd, lr: 4, momentum: 0, weight_decay: 0}
      schedule: {shape: constant, ramp: 0}
      plateau: {epochs: 5, after: 0.05, factor: 0.5}
      clip: 0.4
      keep: best
  undilated-tcn: {extends: penn-treebank/tcn, backbone.dilated: false}
  tcn-xd:
    extends: penn-treebank/tcn
    space: {from: xd, depth: [1, 3, 1], frequency_bias: true, gates: true}
    search: {architecture: {lr: 2.0e-6}}
  undilated-tcn-xd: {extends: penn-treebank/tcn-xd, backbone.dilated: false}
