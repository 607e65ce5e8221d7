# XD beside its backbones at equal epochs. prepare.py writes the data files. See docs/results.md.
- name: JSB XD
  data: jsb_chorales.npz
  seeds: [0, 1]
  arguments: >-
    --space xd search.architecture.lr=0.003 task.kind=next_step backbone=tcn backbone.blocks=3 backbone.width=150
    backbone.kernel_size=2 backbone.norm=false backbone.dilated=false backbone.dropout=0.45 batch_size=4
    train.epochs=50 train.clip=0.4 train.optimizer.weight_decay=0.2 tune.trials=0
- name: JSB TCN
  data: jsb_chorales.npz
  seeds: [0, 1]
  arguments: >-
    --space none task.kind=next_step backbone=tcn backbone.blocks=3 backbone.width=150 backbone.kernel_size=2
    backbone.norm=false backbone.dilated=false backbone.dropout=0.45 batch_size=4 train.epochs=50 train.clip=0.4
    train.optimizer.weight_decay=0.2 tune.trials=0
- name: Darcy XD
  data: darcy.npz
  seeds: [0, 1, 2]
  arguments: >-
    --space xd backbone=pde_cnn backbone.modes=6 task.loss=relative_l2 batch_size=20 train.epochs=20 tune.trials=0
- name: Darcy CNN
  data: darcy.npz
  seeds: [0, 1, 2]
  arguments: >-
    --space none backbone=pde_cnn backbone.modes=6 task.loss=relative_l2 batch_size=20 train.epochs=20 tune.trials=0
- name: Darcy FNO
  data: darcy.npz
  seeds: [0, 1, 2]
  arguments: >-
    --space none backbone=fno backbone.modes=6 task.loss=relative_l2 batch_size=20 train.epochs=20 tune.trials=0
- name: Permuted XD
  data: permuted_cifar.npz
  seeds: [0, 1, 2]
  arguments: >-
    --space xd space.depth=[1,1,3] search.architecture.lr=0.01 backbone=lenet train.epochs=20 tune.trials=0
- name: Permuted LeNet
  data: permuted_cifar.npz
  seeds: [0, 1, 2]
  arguments: >-
    --space none backbone=lenet train.epochs=20 tune.trials=0
