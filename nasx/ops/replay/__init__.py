"""CUDA graphs. A GPU runs these networks faster than Python can launch their kernels one by one."""
