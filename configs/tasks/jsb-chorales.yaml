# JSB Chorales (Section 10.C.4).
defaults:
  task: {kind: next_step}
methods:
  tcn: {extends: tcn-music, backbone: {blocks: 3, kernel_size: 2, dropout: 0.5}}
  undilated-tcn: {extends: jsb-chorales/tcn, backbone.dilated: false}
  tcn-xd:
    extends: jsb-chorales/tcn
    space: {from: xd, depth: [1, 3, 1], frequency_bias: true, gates: true}
    search: {warmup: 0.25, architecture: {lr: 2.0e-4}}
  undilated-tcn-xd: {extends: jsb-chorales/tcn-xd, backbone.dilated: false}
