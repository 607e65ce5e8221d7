# The backbone of a DASH config, trained by its recipe without search or tuning: extends: [cifar100/dash, backbone-only].
space: none
tune: {trials: 0}
