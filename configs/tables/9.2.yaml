title: Test accuracy on NAS-Bench-201
note: >
  The benchmark's table scores each found cell. nasx's bilevel searches split the training data in two; the published
  ones on CIFAR-100 and ImageNet-16-120 move the architecture on half of the held-out images.
columns:
  cifar10: {label: "CIFAR-10, %", task: cifar10, lookup: cifar10}
  cifar100: {label: "CIFAR-100, %", task: cifar100, lookup: cifar100}
  imagenet16: {label: "ImageNet-16-120, %", task: imagenet16-120, lookup: imagenet16}
rows:
  - name: REA
    published: {cifar10: "93.92 ± 0.30", cifar100: "71.84 ± 0.99", imagenet16: "45.54 ± 1.03"}
  - name: RS
    published: {cifar10: "93.70 ± 0.36", cifar100: "71.04 ± 1.08", imagenet16: "44.57 ± 1.25"}
  - name: REINFORCE
    published: {cifar10: "93.85 ± 0.37", cifar100: "71.71 ± 1.09", imagenet16: "45.25 ± 1.18"}
  - name: BOHB
    published: {cifar10: "93.61 ± 0.52", cifar100: "70.85 ± 1.28", imagenet16: "44.42 ± 1.49"}
  - name: RSPS, searched on CIFAR-10
    method: nb201-random
    searched_on: cifar10
    published: {cifar10: "87.66 ± 1.69", cifar100: "58.33 ± 4.34", imagenet16: "31.14 ± 3.88"}
    published_hours: {cifar10: 2.1}
  - name: DARTS (bilevel) of Dong and Yang, searched on CIFAR-10
    published: {cifar10: "54.30 ± 0.00", cifar100: "15.61 ± 0.00", imagenet16: "16.32 ± 0.00"}
  - name: SETN, searched on CIFAR-10
    published: {cifar10: "87.64 ± 0.00", cifar100: "59.05 ± 0.24", imagenet16: "32.52 ± 0.21"}
  - name: GDAS, searched on CIFAR-10
    method: nb201-gdas
    searched_on: cifar10
    published: {cifar10: "93.61 ± 0.09", cifar100: "70.70 ± 0.30", imagenet16: "41.71 ± 0.98"}
    published_hours: {cifar10: 8.8}
  - name: DARTS (bilevel), searched on CIFAR-10
    method: nb201-darts
    searched_on: cifar10
    published: {cifar10: "54.30 ± 0.00", cifar100: "15.32 ± 0.00", imagenet16: "16.38 ± 0.00"}
    published_hours: {cifar10: 3.0}
  - name: GAEA DARTS (bilevel), searched on CIFAR-10
    method: nb201-gaea
    searched_on: cifar10
    published: {cifar10: "91.63 ± 2.57", cifar100: "68.39 ± 4.47", imagenet16: "41.59 ± 4.20"}
    published_hours: {cifar10: 2.2}
  - name: DARTS (ERM), searched on CIFAR-10
    method: nb201-darts-erm
    searched_on: cifar10
    published: {cifar10: "84.39 ± 3.82", cifar100: "54.81 ± 7.08", imagenet16: "31.82 ± 4.78"}
    published_hours: {cifar10: 5.0}
  - name: GAEA DARTS (ERM), searched on CIFAR-10
    method: nb201-gaea-erm
    searched_on: cifar10
    published: {cifar10: "94.10 ± 0.29", cifar100: "72.60 ± 0.89", imagenet16: "45.81 ± 0.51"}
    published_hours: {cifar10: 2.5}
  - name: GDAS
    method: nb201-gdas
    published: {cifar10: "93.52 ± 0.15", cifar100: "67.52 ± 0.15", imagenet16: "40.91 ± 0.12"}
    published_hours: {cifar10: 7.8}
  - name: GAEA GDAS
    method: nb201-gaea-gdas
    published: {cifar10: "93.55 ± 0.13", cifar100: "70.47 ± 0.47", imagenet16: "40.91 ± 0.12"}
    published_hours: {cifar10: 4.7}
  - name: DARTS (bilevel)
    method: nb201-darts
    published: {cifar10: "54.30 ± 0.00", cifar100: "15.32 ± 0.00", imagenet16: "28.96 ± 10.22"}
  - name: GAEA DARTS (bilevel)
    method: nb201-gaea
    published: {cifar10: "91.63 ± 2.57", cifar100: "71.87 ± 0.57", imagenet16: "45.69 ± 0.56"}
  - name: DARTS (ERM)
    method: nb201-darts-erm
    published: {cifar10: "84.39 ± 3.82", cifar100: "51.26 ± 6.14", imagenet16: "31.35 ± 7.46"}
  - name: GAEA DARTS (ERM)
    method: nb201-gaea-erm
    published: {cifar10: "94.10 ± 0.29", cifar100: "73.43 ± 0.13", imagenet16: "46.36 ± 0.00"}
  - name: ResNet
    published: {cifar10: "93.97", cifar100: "70.86", imagenet16: "43.63"}
  - name: Optimal
    published: {cifar10: "94.37", cifar100: "73.51", imagenet16: "47.31"}
