"""The paper's five models (its Table 8) on the last 1,000 Busan calls, split 700 to 300."""

import argparse
import time
import warnings
from collections.abc import Callable

import numpy as np
from quaycast.operators.jobs.berth.settings import BerthSettings
from quaycast.operators.papers.berth_time import elm
from quaycast.operators.papers.berth_time.components import adequacy, principal_components
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.neural_network import MLPRegressor

from .busan import latest_calls

Predictor = Callable[[np.ndarray], np.ndarray]

CALLS, TRAINING = 1000, 700
BP_NODES, BP_EPOCHS, BP_RATE = 10, 500, 0.01
POPULATION, GENERATIONS = 60, 30
# The paper's crossover probability is cut off in print, and it gives none for mutation.
CROSSOVER, MUTATION = 0.8, 0.05


def unpacked(genes: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    hidden, thresholds, output, constant = np.split(genes, np.cumsum([width * BP_NODES, BP_NODES, BP_NODES]), axis=1)
    return hidden.reshape(-1, width, BP_NODES), thresholds, output[..., None], constant


def evolve(inputs: np.ndarray, targets: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, ...]:
    """A network's first weights, by tournament, blended crossover and mutation. The best always survives."""
    genes = random.uniform(-1, 1, (POPULATION, (inputs.shape[1] + 2) * BP_NODES + 1))
    for _ in range(GENERATIONS + 1):
        hidden, thresholds, output, constant = unpacked(genes, inputs.shape[1])
        outputs = (1 / (1 + np.exp(-(inputs @ hidden + thresholds[:, None]))) @ output)[..., 0] + constant
        ranked = genes[np.argsort(np.square(outputs - targets).mean(axis=1))]
        mothers, fathers = ranked[random.integers(POPULATION, size=(2, 2, POPULATION)).min(axis=0)]
        blend = random.random(genes.shape) * (random.random((POPULATION, 1)) < CROSSOVER)
        genes = mothers + blend * (fathers - mothers)
        genes += random.normal(0, 0.3, genes.shape) * (random.random(genes.shape) < MUTATION)
        genes[0] = ranked[0]
    return tuple(part[0] for part in unpacked(genes, inputs.shape[1]))


def bp(inputs: np.ndarray, targets: np.ndarray, seed: int, settings: BerthSettings, evolved: bool = False) -> Predictor:
    network = MLPRegressor(
        hidden_layer_sizes=(BP_NODES,),
        activation="logistic",
        solver="sgd",
        batch_size=len(inputs),
        learning_rate_init=BP_RATE,
        max_iter=BP_EPOCHS,
        n_iter_no_change=BP_EPOCHS,
        warm_start=True,
        random_state=seed,
    )
    if evolved:
        hidden, thresholds, output, constant = evolve(inputs, targets, np.random.default_rng(seed))
        network.partial_fit(inputs, targets)
        network.coefs_, network.intercepts_ = [hidden, output], [thresholds, constant]
    return network.fit(inputs, targets).predict


def ga_bp(inputs: np.ndarray, targets: np.ndarray, seed: int, settings: BerthSettings) -> Predictor:
    return bp(inputs, targets, seed, settings, evolved=True)


def plain_elm(inputs: np.ndarray, targets: np.ndarray, seed: int, settings: BerthSettings) -> Predictor:
    hidden = np.random.default_rng(seed).uniform(-1, 1, (settings.elm_hidden_nodes, inputs.shape[1] + 1))
    return elm.Elm.solved(hidden, inputs, targets).predict


def ipso_elm(inputs: np.ndarray, targets: np.ndarray, seed: int, settings: BerthSettings) -> Predictor:
    return elm.train(inputs, targets, settings, seed).predict


def pca_ipso_elm(inputs: np.ndarray, targets: np.ndarray, seed: int, settings: BerthSettings) -> Predictor:
    projection, _ = principal_components(inputs, settings.pca_share)
    machine = elm.train(inputs @ projection, targets, settings, seed)
    return lambda rows: machine.predict(rows @ projection)


# Each with the paper's MAE, RMSE, R² and seconds.
MODELS = {
    "BP": (bp, "1.35, 1.49, 0.873, 933"),
    "ELM": (plain_elm, "1.09, 1.28, 0.906, 458"),
    "GA-BP": (ga_bp, "0.57, 0.69, 0.951, 615"),
    "IPSO-ELM": (ipso_elm, "0.36, 0.48, 0.978, 229"),
    "PCA-IPSO-ELM": (pca_ipso_elm, "0.32, 0.41, 0.986, 202"),
}


def describe(encoding: elm.Encoding, scores: np.ndarray, share: float) -> None:
    projection, shares = principal_components(scores, share)
    print(f"{adequacy(scores)}\nShares of the variance: {shares.round(3)}")
    for name, loadings in zip(encoding.columns, projection, strict=True):
        print(f"  {name:16} {loadings.round(3)}")
    _, unscaled = principal_components(scores * encoding.deviations, share)
    print(f"Shares without standard scores: {unscaled.round(3)}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--split", choices=("time", "random"), default="time", help="The paper's is random.")
    parser.add_argument("--nodes", type=int, nargs="+", default=[11], help="Sizes of the machine's hidden layer.")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)

    calls = latest_calls(CALLS).calls
    order = np.arange(CALLS) if options.split == "time" else np.random.default_rng(0).permutation(CALLS)
    past, future = order[:TRAINING], order[TRAINING:]
    encoding = elm.Encoding.fit(calls.features.take(past))
    scores, stays = encoding.scores(calls.features), calls.stays
    mean, deviation = stays[past].mean(), stays[past].std()
    describe(encoding, scores[past], BerthSettings().pca_share)

    print("| Model | ELM nodes | MAE | RMSE | R² | CPU s | The paper's |\n|---|---|---|---|---|---|---|")
    for name in options.models:
        fit, published = MODELS[name]
        for nodes in options.nodes:
            runs = []
            for seed in range(options.runs):
                began = time.process_time()
                predict = fit(
                    scores[past], (stays[past] - mean) / deviation, seed, BerthSettings(elm_hidden_nodes=nodes)
                )
                hours = mean + deviation * predict(scores[future])
                measures = (mean_absolute_error, root_mean_squared_error, r2_score)
                runs.append([*(measure(stays[future], hours) for measure in measures), time.process_time() - began])
            figures = " | ".join(f"{figure:.3f}" for figure in np.mean(runs, axis=0))
            print(f"| {name} | {nodes} | {figures} | {published} |", flush=True)


if __name__ == "__main__":
    main()
