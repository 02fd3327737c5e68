"""Training and storage that the job's PyTorch networks share. Needs the extra `deep`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch  # pyright: ignore[reportMissingImports]

Arrays = dict[str, np.ndarray]

_LEARNING_RATE = 0.001
_BATCH = 16
_MOST_EPOCHS = 300
_PATIENCE = 20


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def train(
    build: Callable[[], Any], loss: Any, training: list[np.ndarray], validation: list[np.ndarray], seed: int = 0
) -> Arrays:
    """Adam, until the validation loss stops falling. Each list holds the inputs and then the targets."""
    (*inputs, targets), (*unseen, expected) = map(_tensors, (training, validation))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = build()
        optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
        best, least, best_epoch = _arrays(network), np.inf, 0
        for epoch in range(_MOST_EPOCHS):
            network.train()
            for batch in torch.randperm(len(targets)).split(_BATCH):
                optimiser.zero_grad()
                loss(network(*(each[batch] for each in inputs)), targets[batch]).backward()
                optimiser.step()
            with torch.no_grad():
                error = float(loss(network.eval()(*unseen), expected))
            if error < least:
                best, least, best_epoch = _arrays(network), error, epoch
            elif epoch - best_epoch >= _PATIENCE:
                break
    return best


def run(network: Any, weights: Arrays, *inputs: np.ndarray) -> np.ndarray:
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    with threads(1), torch.no_grad():
        return network.eval()(*_tensors(list(inputs))).numpy().astype(float)


def _tensors(arrays: list[np.ndarray]) -> list[Any]:
    return [torch.tensor(np.ascontiguousarray(array), dtype=torch.float32) for array in arrays]


def _arrays(network: Any) -> Arrays:
    return {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
