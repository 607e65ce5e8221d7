# DASH over the DARTS convolutions alone. It goes after a DASH config: extends: [cifar100/dash, baby-dash].
space: {kernel_sizes: [3, 5], dilations: [1, 2]}
