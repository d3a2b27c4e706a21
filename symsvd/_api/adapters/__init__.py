"""What `symsvd.sklearn` and `symsvd.torch` are made of."""
