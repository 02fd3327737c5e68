"""Repeatable training of small PyTorch networks. PyTorch is optional, so it is imported on first use."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import RefusedError
from .arrays import Columns, Floats

# A network's inputs, and then its targets, each with a row for each example.
Examples = Sequence[np.ndarray]


class Schedule(NamedTuple):
    """How to train. The defaults were set by hand, for a few hundred examples; the rate is Adam's usual one."""

    learning_rate: float = 0.001
    weight_decay: float = 0
    # None takes all the examples in each step.
    batch_size: int | None = 16
    epochs: int = 300
    # The epochs without a lower validation loss after which training stops.
    patience: int = 20


def require_torch(model: str) -> None:
    """Quick, since it imports nothing."""
    if not (find_spec("torch") and find_spec("safetensors")):
        raise RefusedError(f"The model {model!r} needs PyTorch; install quaycast with the extra `deep`")


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    torch = _torch()
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def train(
    build: Callable[[], Any],
    loss: Any,
    training: Examples,
    validation: Examples | None = None,
    schedule: Schedule = Schedule(),  # noqa: B008
    seed: int = 0,
) -> Columns:
    """The weights that Adam (Kingma and Ba, 2015) finds for the module that `build` makes.

    With `validation` it stops early, and gives the weights of the epoch with the least loss there.
    """
    torch, (*inputs, targets) = _torch(), _tensors(training)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = build()
        optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay)
        best, least, best_epoch = _weights(network), np.inf, 0
        for epoch in range(schedule.epochs):
            network.train()
            for batch in torch.randperm(len(targets)).split(size) if (size := schedule.batch_size) else [...]:
                optimiser.zero_grad()
                loss(network(*(each[batch] for each in inputs)), targets[batch]).backward()
                optimiser.step()
            if validation is None:
                continue
            *unseen, expected = _tensors(validation)
            with torch.no_grad():
                error = float(loss(network.eval()(*unseen), expected))
            if error < least:
                best, least, best_epoch = _weights(network), error, epoch
            elif epoch - best_epoch >= schedule.patience:
                break
    return _weights(network) if validation is None else best


def apply_network(network: Any, weights: Columns, *inputs: np.ndarray) -> Floats:
    """`weights` may also hold arrays that are not the network's, such as the scales of its inputs."""
    torch = _torch()
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    with using_threads(1), torch.no_grad():
        return network.eval()(*_tensors(inputs)).numpy().astype(float)


def save_weights(weights: Columns) -> bytes:
    """As safetensors, which unlike PyTorch's own format is no pickle."""
    from safetensors.numpy import save  # pyright: ignore[reportMissingImports]

    return save(weights)


def load_weights(stored: bytes) -> Columns:
    from safetensors.numpy import load  # pyright: ignore[reportMissingImports]

    return load(stored)


def _tensors(arrays: Examples) -> list[Any]:
    torch = _torch()
    return [torch.tensor(np.ascontiguousarray(array), dtype=torch.float32) for array in arrays]


def _weights(network: Any) -> Columns:
    return {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}


def _torch() -> Any:
    import torch  # pyright: ignore[reportMissingImports]

    return torch
