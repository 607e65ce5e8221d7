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
space: {kind: dash, pointwise: false, causal: null, kernel_sizes: auto, dilations: auto,
  depthwise: false, normalized: true, init_std: 0.05}
backbone: {name: convnet, dropout: 0.1, window: null, coordinates: false, width: 2,
  growth: 1, stages: 2, blocks: 1, kernel_size: 5, stride: 1, hop: null, differences: 0,
  magnitudes: false, positions: false, norm: batch}
search:
  epochs: null
  steps: 1
  subsample: 1.0
  optimizer: {name: adamw, lr: 0.01, momentum: 0.9, nesterov: false, weight_decay: 0.01}
  schedule:
    shape: cosine
    ramp: 0.05
    final: 0.0
    milestones: []
    factor: 0.2
  clip: null
  augment: {shift: 1, flip: false, transpose: false, cutout: 0, mixup: 0.0}
  label_smoothing: 0.0
  balance: 0.0
  average: 0.0
  loss_scale: 1.0
  plateau: null
  keep: last
  architecture: {name: exponentiated_gradient, lr: 0.05, momentum: 0.9, nesterov: false,
    weight_decay: 0.0, floor: 0.0, kl_weight: 0.0, normalize: max, gradient_divisor: 1.0,
    size_penalty: 0.02, size_measure: kernel_size, scheduled: false, clipped: false}
  bilevel: false
  updates: auto
  retrain: true
  warmup: 0.15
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
  steps: 1
  subsample: 1.0
  finalists: [folded]
  variants:
    invariant:
      train:
        augment: {shift: 1, flip: false}
    positional:
      backbone: {positions: true}
      train:
        augment: {cutout: 2}
  costs: {folded: 1.0}
tune:
  epochs: null
  steps: null
  subsample: 1.0
  values: {lr: null}
  sampler: grid
  trials: null
train:
  epochs: null
  steps: 2
  subsample: 1.0
  optimizer: {name: muon, lr: 0.005, momentum: 0.9, nesterov: false, weight_decay: 0.1}
  schedule:
    shape: cosine
    ramp: 0.05
    final: 0.0
    milestones: []
    factor: 0.2
  clip: null
  augment: {shift: 0, flip: false, transpose: false, cutout: 0, mixup: 0.2}
  label_smoothing: 0.0
  balance: 0.0
  average: 0.02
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
