"""Plug-ins that do all that a plug-in should not. Only their own processes import this."""

import ctypes
import os
import subprocess
import sys
import time

import numpy as np
from quaycast import Forecast, Forecaster


class Sevens(Forecaster):
    def predict(self, artifact, history, future, horizon):
        sevens = np.full((horizon, len(history.names)), 7.0)
        return Forecast(sevens, {0.1: sevens - 2, 0.9: sevens + 2})


class Raises(Forecaster):
    def predict(self, artifact, history, future, horizon):
        raise ValueError("no luck")


class Hangs(Forecaster):
    def predict(self, artifact, history, future, horizon):
        time.sleep(3600)


class FailsInJuly(Sevens):
    def predict(self, artifact, history, future, horizon):
        if history.end % 12 == 6:
            raise ValueError("closed for the summer")
        return super().predict(artifact, history, future, horizon)


class Hourly(Sevens):
    periods = ("hour",)


class LastMean(Forecaster):
    def fit(self, history, threads):
        return {"mean": np.nanmean(history.values[-3:], axis=0).tobytes()}

    def predict(self, artifact, history, future, horizon):
        return Forecast(np.tile(np.frombuffer(artifact["mean"]), (horizon, 1)))


class Obedient(Sevens):
    """Does as the name of its first series says."""

    def fit(self, history, threads):
        wrong = {"text": {"a": "b"}, "object": self, "nothing": None, "huge": {"a": bytes(65 * 2**20)}}
        seen = (type(history).__name__, type(history.source).__name__, len(history.source.values))
        facts = {"pid": os.getpid(), "seen": seen, "secret": os.environ.get("QUAYCAST_REDIS")}
        if history.names[0] == "spawn":
            facts["helper"] = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid
        return wrong.get(history.names[0], {name: str(value).encode() for name, value in facts.items()})

    def predict(self, artifact, history, future, horizon):
        ones = np.ones((horizon, len(history.names)))
        match history.names[0]:
            case "raise":
                raise ValueError("no luck")
            case "exit":
                sys.exit("had enough")
            case "crash":
                ctypes.string_at(0)
            case "hang":
                # Holding the interpreter's lock, as native code may.
                ctypes.PyDLL(None).sleep(3600)
            case "swell":
                self.held = [np.ones(2**23) + (time.sleep(0.02) or 0) for _ in range(24)]
            case "ask":
                input()
            case "print":
                print("chatter\n" * 50_000)
                os.write(2, b"\xff chatter\n")
            case "shape":
                return Forecast(ones.T)
            case "quantile shape":
                return Forecast(ones, {0.1: 0, 0.9: 2})
            case "infinite":
                return Forecast(ones * np.inf)
            case "infinite quantile":
                return Forecast(ones, {0.1: ones, 0.9: ones * np.inf})
            case "nan quantile":
                return Forecast(ones, {0.1: ones, 0.9: ones * np.nan})
            case "nan":
                return Forecast(ones * np.nan)
            case "gap":
                return Forecast(ones * [1, np.nan], {0.1: ones * [0, np.nan], 0.9: ones * [2, np.nan]})
            case "array":
                return ones
        return super().predict(artifact, history, future, horizon)


class OwnHindcast(Sevens):
    def hindcast(self, artifact, history, future, origins, leads):
        return np.full((len(origins), len(history.names)), 3.0)
