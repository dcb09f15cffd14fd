# A block reads what another writes, with no barrier for the whole grid.
# expect: race
import os

import numpy as np
from numba import cuda

FIXED = "FIXED" in os.environ


@cuda.jit
def reverse_rows(table):
    column = cuda.grid(1)
    grid = cuda.cg.this_grid()
    for row in range(1, table.shape[0]):
        table[row, column] = table[row - 1, table.shape[1] - 1 - column] + 1  # FAULT
        if FIXED:
            grid.sync()


table = cuda.to_device(np.zeros((5, 192), np.int32))
reverse_rows[3, 64](table)
assert not FIXED or (table.copy_to_host()[4] == 4).all()
