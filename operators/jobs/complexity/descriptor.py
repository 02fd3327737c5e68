"""How the complexity job describes itself."""

from ...core.descriptor import JobDescriptor

DESCRIPTORS = (
    JobDescriptor(
        name="complexity",
        package=str(__package__),
        job="job:ComplexityJob",
        kinds=("moves", "calls"),
        period="window",
        topics=("complexity",),
        settings="settings:ComplexitySettings",
        title="Handling complexity",
        noun="measure",
        unit="each 20 minutes",
        point_forecast="expected value",
        metric_families=("networks",),
    ),
)
