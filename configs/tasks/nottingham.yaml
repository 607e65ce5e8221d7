# Nottingham (Section 10.C.4).
defaults:
  task: {kind: next_step}
methods:
  tcn: {extends: tcn-music, backbone: {blocks: 4, kernel_size: 6, dropout: 0.2}}
  undilated-tcn: {extends: nottingham/tcn, backbone.dilated: false}
  tcn-xd:
    extends: nottingham/tcn
    space: {from: xd, depth: [1, 3, 1], window: 64, frequency_bias: true, gates: true}
    search: {architecture: {lr: 2.0e-3}}
  undilated-tcn-xd: {extends: nottingham/tcn-xd, backbone.dilated: false}
