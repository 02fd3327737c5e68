"""The paper's network as a member of a monthly combination. Using it needs the extra `deep`."""

from ...forecasting.base import Artifact
from ...forecasting.models.monthly.members import Member, Window
from ...forecasting.models.monthly.panel import PortPanel
from ...forecasting.models.monthly.stored import store_networks, stored_network
from ...forecasting.numerics.arrays import Floats
from ...forecasting.numerics.torch import using_threads


class LstmMember(Member):
    reads_port = True

    def fit(self, port: PortPanel, threads: int) -> Artifact:
        """Imports and exports share a network, unless one's history is too short. Any other flow has its own."""
        from .network import fit_lstm

        pair = [name for name in port.flows if name.lower().removesuffix("s") in ("import", "export")]
        with using_threads(threads):
            joint = fit_lstm(port, pair) if pair else None
            models = [joint, *(fit_lstm(port, [name]) for name in port.flows if not (joint and name in pair))]
        return store_networks([(model.entry, model.weights) for model in models if model])

    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats | None:
        from .network import JointLstm

        if (network := stored_network(artifact, window)) is None:
            return None
        logs = JointLstm(*network).forecast(port, window.history.origin, window.steps)
        return logs[:, network[0].flows.index(window.name)]
