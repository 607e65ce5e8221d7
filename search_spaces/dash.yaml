# DASH: a kernel size and a dilation for each convolution.
# Each set is one list, or one list for each number of axes.
kind: dash
kernel_sizes:
  1: [3, 7, 11, 15, 19]
  2: [3, 5, 7, 9]
  3: [3, 5]
dilations:
  1: [1, 3, 7, 15]
  2: [1, 3, 7, 15]
  3: [1, 3, 7]
