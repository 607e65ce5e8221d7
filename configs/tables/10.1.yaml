title: Search spaces on CIFAR-10
note: >
  nasx scores the last epoch. The authors' code tracks the best test accuracy over all epochs.
columns:
  plain: {label: "CIFAR-10, accuracy, %", task: cifar10, metric: accuracy, shown: percent}
  permuted: {label: "Permuted CIFAR-10, accuracy, %", task: permuted-cifar10, metric: accuracy, shown: percent}
rows:
  - name: LeNet
    method: lenet
    published: {plain: "75.5 ± 0.1", permuted: "43.7 ± 0.5"}
    published_hours: {cifar10: 0.3}
  - name: LeNet, DARTS operations
    method: lenet-darts-ops
    published: {plain: "75.6 ± 3.4", permuted: "47.7 ± 1.0"}
    published_hours: {cifar10: 1.0}
  - name: LeNet, XD
    method: lenet-xd
    published: {plain: "77.7 ± 0.7", permuted: "63.0 ± 1.0"}
    published_hours: {cifar10: 0.9}
  - name: ResNet-20
    method: resnet
    published: {plain: "91.7 ± 0.2", permuted: "58.6 ± 0.7"}
    published_hours: {cifar10: 0.6}
  - name: ResNet-20, DARTS operations
    method: resnet-darts-ops
    published: {plain: "92.7 ± 0.2", permuted: "58.0 ± 1.0"}
    published_hours: {cifar10: 5.3}
  - name: ResNet-20, XD
    method: resnet-xd
    published: {plain: "92.4 ± 0.2", permuted: "73.5 ± 1.6"}
    published_hours: {cifar10: 5.6}
