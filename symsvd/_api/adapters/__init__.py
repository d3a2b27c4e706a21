"""What `symsvd.sklearn` and `symsvd.torch` are made of.

For scikit-learn, `X`, `y` and weights go in, and fits come out. Start with `estimator.py`. It takes its parameters from
`parameters.py`, its kernels from `named_kernels.py` and `widths.py`, and sample weights from `weighting.py`.

For PyTorch, tensors go in by name, and a tensor comes out. Start with `tensor_function.py`.
"""
