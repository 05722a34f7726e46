"""Compares ccc with the MPI libraries on two pinned ranks. See scripts/compare."""
