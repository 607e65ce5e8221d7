# Random search with weight-sharing (Section 9.3.1): train on random cells, then keep the best of many on validation data.
extends: gaea-darts
search:
  epochs: 100
  sampling: uniform
  samples: 100
  architecture: {floor: 0}
