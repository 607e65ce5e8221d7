# The default run with more and more time. See docs/results.md.
- &varied
  name: ECG2017
  data: ECG2017
  arguments: task.metric=macro_f1
  methods: {1m: --budget 1m, 3m: --budget 3m, 10m: --budget 10m}
- {<<: *varied, name: CIFAR10_subset, data: CIFAR10_subset, arguments: ""}
