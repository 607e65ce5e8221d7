# The default run beside the backbone and beside random kernels, each with the same whole budget. See docs/results.md.
- &compared
  name: ECG2017
  data: ECG2017
  arguments: --budget 5m task.metric=macro_f1
  seeds: [0, 1, 2]
  methods: {default: "", backbone: --space none, random kernels: "race.finalists=[random]"}
- {<<: *compared, name: MyoArmband, data: MyoArmband, arguments: --budget 5m}
- {<<: *compared, name: MNIST1D, data: MNIST1D, arguments: --budget 5m}
- {<<: *compared, name: CLIP_TDP43, data: CLIP_TDP43, arguments: --budget 5m task.metric=auroc}
- {<<: *compared, name: Crop, data: Crop, arguments: --budget 5m}
- {<<: *compared, name: PLAID, data: PLAID, arguments: --budget 5m}
- {<<: *compared, name: Tecator, data: Tecator, arguments: --budget 5m}
- {<<: *compared, name: Darcy, data: Darcy, arguments: --budget 5m}
- {<<: *compared, name: JSB Chorales, data: Music/JSB_Chorales.mat, arguments: --budget 5m}
- {<<: *compared, name: CIFAR10_subset, data: CIFAR10_subset, arguments: --budget 5m}
