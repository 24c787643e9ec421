"""KernelIndex manifests: the 13 kinds, their digests, and what makes runs comparable."""
