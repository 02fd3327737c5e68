"""The swarm of 100 over 500 rounds on 700 calls, evaluated as whole arrays and in a loop over particles."""

import argparse
import time

import numpy as np
from quaycast.operators.papers.berth_time.elm import Elm, SwarmError
from quaycast.operators.papers.berth_time.swarm import minimise
from threadpoolctl import threadpool_limits

CALLS, INPUTS, NODES = 700, 7, 11


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500)
    rounds = parser.parse_args().rounds
    random = np.random.default_rng(0)
    inputs = random.normal(size=(CALLS, INPUTS))
    targets = np.exp(inputs[:, 0] / 2) + inputs[:, 1] * inputs[:, 2] / 4 + random.normal(0, 0.2, CALLS)
    whole = SwarmError(inputs, targets, NODES)

    def machine_by_machine(positions: np.ndarray) -> np.ndarray:
        machines = (Elm.solved(position.reshape(NODES, -1), inputs, targets) for position in positions)
        return np.array([np.square(machine.predict(inputs) - targets).mean() for machine in machines]) / targets.var()

    def row_by_row(positions: np.ndarray) -> np.ndarray:
        return np.concatenate([whole(position[None]) for position in positions])

    ways = {"whole arrays": whole, "loop: fit and score each": machine_by_machine, "loop: our own kernel": row_by_row}
    seconds = {}
    for name, cost in ways.items():
        began = time.process_time()
        with threadpool_limits(1):
            error = minimise(cost, NODES * (INPUTS + 1), bound=1, speed=1, rounds=rounds).costs[-1]
        seconds[name] = time.process_time() - began
        ratio = seconds[name] / seconds["whole arrays"]
        print(f"{name:26} {seconds[name]:6.2f} CPU s {ratio:5.1f} times  error {error:.4f}", flush=True)


if __name__ == "__main__":
    main()
