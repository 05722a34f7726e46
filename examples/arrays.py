"""Collectives and messages on NumPy arrays: ccc run -n 3 -- python examples/arrays.py"""

import numpy as np

import ccc

with ccc.Communicator.from_env() as comm:
    values = np.full(4, comm.rank, np.float32)
    comm.all_reduce(values, op="avg")

    previous, got = (comm.rank - 1) % comm.size, np.empty(1, np.int64)
    with comm.group() as group:
        group.send(np.array([comm.rank]), (comm.rank + 1) % comm.size)
        group.recv(got, previous)

    if comm.rank == 0:
        print(f"the mean is {values}, and rank {previous} sent {got[0]}")
