from quaycast.operators.core.results import Result


class IntakeForecast(Result, kw_only=True):
    forecast: list[float]
    topic = "intake-forecasts"
