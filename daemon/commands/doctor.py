"""`quaycast doctor`."""

from typer import Exit

from .options import Config, Kafka, Redis


def doctor(kafka: Kafka = None, redis: Redis = None, config: Config = None) -> None:
    """Check the settings, and all that a worker needs of Kafka and Redis. Safe beside running workers."""
    from ..checks import run_checks
    from ..findings import Level
    from ..settings import load_settings
    from .console import printable

    findings = []
    for finding in run_checks(load_settings(config, kafka=kafka, redis=redis)):
        print(printable(f"{finding.level.value:<5} {finding.text}"), flush=True)
        findings.append(finding)
    raise Exit(int(any(finding.level is Level.FIX for finding in findings)))
