seed: 0
budget: null
batch_size: 8
device: cpu
precision: auto
source: {folder: null, generate: false, samples: null, grid: null}
task:
  kind: classification
  metric: accuracy
  also: []
  loss: cross_entropy
  positive_weight: 1.0
  ignore: null
  channels: first
  input_scaling: auto
  target_scaling: channel
  x: x
  y: y
  groups: null
  validation: null
  length: null
  size: null
  header: null
  drop: []
space:
  wiring: 1shot1
  operations:
  - {name: maxpool3x3, type: max_pool, kernel_size: 3, dilation: 1, separable: false,
    repeats: 1, relu: before, norm_in_search: false, path: null}
  - {name: conv3x3-bn-relu, type: conv, kernel_size: 3, dilation: 1, separable: false,
    repeats: 1, relu: after, norm_in_search: false, path: null}
  - {name: conv1x1-bn-relu, type: conv, kernel_size: 1, dilation: 1, separable: false,
    repeats: 1, relu: after, norm_in_search: false, path: null}
  exclude: []
  parents: [1, 2, 2, 2]
  output_parents: 2
  partial: 1
  edge_weights: false
  kind: cell
  published: {}
  cell: null
backbone: {name: cells, dropout: 0.0, window: null, coordinates: false, cells: 3,
  channels: 2, stem: cifar, drop_path: 0.0, auxiliary: 0.0}
search:
  epochs: null
  steps: 1
  subsample: 1.0
  optimizer: {name: adamw, lr: 0.003, momentum: 0.9, nesterov: false, weight_decay: 0.01}
  schedule:
    shape: cosine
    ramp: 0.05
    final: 0.0
    milestones: []
    factor: 0.2
  clip: null
  augment: {shift: 0, flip: false, transpose: false, cutout: 0, mixup: 0.0}
  label_smoothing: 0.0
  balance: 0.0
  average: 0.0
  loss_scale: 1.0
  plateau: null
  keep: last
  architecture: {name: exponentiated_gradient, lr: 0.1, momentum: 0.9, nesterov: false,
    weight_decay: 0.0, floor: 0.0, kl_weight: 0.0, normalize: none, gradient_divisor: 1.0,
    size_penalty: 0.0, size_measure: receptive_field, scheduled: false, clipped: false}
  bilevel: false
  updates: auto
  retrain: true
  warmup: 0.0
  sampling: none
  temperature: 1.0
  final_temperature: null
  samples: 100
  repeats: 1
  batch_size: null
  backbone: {}
  table: null
  table_data_set: cifar10
select: {epochs: null, steps: null, subsample: 1.0}
race:
  epochs: null
  steps: null
  subsample: 1.0
  finalists: []
  variants: {}
  costs: {}
tune:
  epochs: null
  steps: null
  subsample: 1.0
  values:
    lr: [0.003, 0.01, 0.001]
  sampler: grid
  trials: 0
train:
  epochs: null
  steps: 2
  subsample: 1.0
  optimizer: {name: adamw, lr: 0.003, momentum: 0.9, nesterov: false, weight_decay: 0.01}
  schedule:
    shape: cosine
    ramp: 0.05
    final: 0.0
    milestones: []
    factor: 0.2
  clip: null
  augment: {shift: 0, flip: false, transpose: false, cutout: 0, mixup: 0.0}
  label_smoothing: 0.0
  balance: 0.0
  average: 0.0
  loss_scale: 1.0
  plateau: null
  keep: last
  repeats: 1
  members: 1
  use_validation: null
start: {run: null, trust: false, plus: 0.0}
limits: {parameters: null, latency_ms: null}
wandb: {project: null, entity: null, offline: false}
methods: {}
