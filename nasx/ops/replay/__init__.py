"""CUDA graphs, which spare Python from launching many short kernels one by one."""
