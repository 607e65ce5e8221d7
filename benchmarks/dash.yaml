# The default search beside the unsearched backbone, with the same whole budget. See docs/results.md.
- name: ECG2017 dash
  data: ECG2017/ecg2017.npz
  arguments: --budget 5m device=cpu task.metric=macro_f1
  exports: [onnx, pt2, python]
- name: ECG2017 backbone
  data: ECG2017/ecg2017.npz
  arguments: --budget 5m --space none device=cpu task.metric=macro_f1
- name: MNIST1D dash
  data: MNIST1D/mnist1d.npz
  arguments: --budget 5m device=cpu
  exports: [onnx, pt2, python]
- name: MNIST1D backbone
  data: MNIST1D/mnist1d.npz
  arguments: --budget 5m --space none device=cpu
- name: MyoArmband dash
  data: MyoArmband/myo_armband.npz
  arguments: --budget 5m device=cpu task.groups=subject
  exports: [onnx, pt2, python]
- name: MyoArmband backbone
  data: MyoArmband/myo_armband.npz
  arguments: --budget 5m --space none device=cpu task.groups=subject
- name: CIFAR10_subset dash
  data: CIFAR10_subset/cifar10_subset.npz
  arguments: --budget 5m device=cpu
  exports: [onnx, pt2, python]
- name: CIFAR10_subset backbone
  data: CIFAR10_subset/cifar10_subset.npz
  arguments: --budget 5m --space none device=cpu
