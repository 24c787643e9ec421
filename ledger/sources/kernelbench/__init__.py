"""KernelBench's results and baselines."""
