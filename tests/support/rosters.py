import numpy as np


def fewest_by_sweep(needs, is_on):
    """By node, for one kind of staff. Whatever an hour lacks goes to its shift that ends last, which is optimal."""
    ends = len(is_on) - is_on[::-1].argmax(axis=0)
    people = np.zeros((is_on.shape[1], needs.shape[1]), int)
    for need, on in zip(needs, is_on, strict=True):
        if on.any():
            people[(ends * on).argmax()] += np.maximum(np.ceil(need - 1e-9).astype(int) - on @ people, 0)
    return people.sum(axis=0)
