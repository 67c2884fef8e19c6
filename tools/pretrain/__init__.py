"""Rebuilds the weights that the package ships. `python -m tools.pretrain --help` tells how."""
