"""Compares ccc with the MPI libraries and Gloo on two pinned ranks. See scripts/compare."""
