from quaycast.operators.core.descriptor import JobDescriptor

DESCRIPTORS = (
    JobDescriptor(
        name="intake",
        package=str(__package__),
        job="job:IntakeJob",
        kinds=("volumes",),
        period="hour",
        topics=("intake-forecasts",),
        settings="settings:IntakeSettings",
        title="Network intake",
        noun="network",
        unit="parcels an hour",
        headline_metric="mape",
        runs_unasked=False,
        metric_families=("nodes",),
        gauges={"hours_known": "Hours of history."},
    ),
)
