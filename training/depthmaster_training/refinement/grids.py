"""Sparse operators on flattened images. With `wrap`, the last column neighbours the first."""

import numpy as np
from scipy import sparse


def differences(shape: tuple[int, ...], wrap: bool) -> sparse.csr_matrix:
    """One row for each pair of 4-neighbours: the second less the first."""

    def along(count: int, closed: bool) -> sparse.csr_matrix:
        steps = sparse.eye(count, k=1) + sparse.eye(count, k=1 - count) - sparse.eye(count)
        return steps.tocsr()[: count if closed else count - 1]

    rows, columns = shape
    down = sparse.kron(along(rows, False), sparse.eye(columns), "csr")
    return sparse.vstack([down, sparse.kron(sparse.eye(rows), along(columns, wrap), "csr")]).tocsr()


def interpolation(coarse: tuple[int, ...], fine: tuple[int, ...], wrap: bool) -> sparse.csr_matrix:
    """Bilinear enlargement."""

    def along(cells: int, pixels: int, closed: bool) -> sparse.csr_matrix:
        places = np.linspace(0, cells if closed else cells - 1, pixels, endpoint=not closed)
        gaps = np.abs(places[:, None] - np.arange(cells))
        return sparse.csr_matrix(
            np.maximum(1 - (np.minimum(gaps, cells - gaps) if closed else gaps), 0)
        )

    return sparse.kron(along(coarse[0], fine[0], False), along(coarse[1], fine[1], wrap), "csr")
