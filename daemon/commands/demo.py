"""`demo`: simulated sites, live on the status page, with no service."""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import Host, Port

if TYPE_CHECKING:
    from ...operators.core.warnings import WarningResult
    from ..simulator.demo import Demo
    from ..web.local import LocalPage

_UNATTENDED_SECONDS = 15
_NOTICES_NAMED = 4


def demo(
    seconds: Annotated[
        float | None, Option(min=0, help="End after this long live. Unless input is a terminal, the default is 15.")
    ] = None,
    speed: Annotated[int, Option(min=1, max=60, help="Simulated minutes in each second.")] = 5,
    host: Host = None,
    port: Port = None,
) -> None:
    """A simulated terminal, parcel network and port, live on the status page. It needs no service."""
    _say("Everything in this demo is simulated: a parcel network, a container terminal and a port.")
    from contextlib import closing

    from ..settings import load_settings
    from ..simulator.demo import Demo
    from ..web.local import serve_sites, until_interrupted

    if seconds is None and not (sys.stdin and sys.stdin.isatty()):
        seconds = _UNATTENDED_SECONDS
    settings = load_settings(None, host=host, port=port)
    with serve_sites(settings, port=port, mode="simulated") as page, closing(Demo()) as played, until_interrupted():
        ending = "Ctrl-C ends it" if seconds is None else f"It ends after {seconds:g} seconds live (see --seconds)"
        _say(f"\n    Open {page.url}\n\nEach second is {speed} min of simulated time. {ending}.\n")
        _play(played, page, speed, seconds)
    _sum_up(played)


def _play(played: "Demo", page: "LocalPage", speed: int, seconds: float | None) -> None:
    from ..simulator.demo_sites import demo_sites

    for simulated in demo_sites():
        raised = played.add(simulated)
        page.show(played.sites[-1], played.now)
        _say(f"{played.clock:%a %H:%M}  {simulated.name} has learnt its history, and is on the page")
        _tell(played, raised)
    started = time.monotonic()
    while not played.is_over and (seconds is None or time.monotonic() < started + seconds):
        began = time.monotonic()
        _tell(played, played.step(60 * speed))
        for site in played.sites:
            page.show(site, played.now)
        if news := played.train():
            _say(f"{played.clock:%a %H:%M}  {news}")
        time.sleep(max(0, began + 1 - time.monotonic()))


def _tell(played: "Demo", raised: Sequence["WarningResult"]) -> None:
    clock = f"{played.clock:%a %H:%M}"
    for alert in (warning for warning in raised if warning.severity == "alert"):
        chance = f"{min(alert.probability, 0.99):.0%} likely"
        when = f"in {alert.lead_hours:.0f} h" if alert.lead_hours >= 1 else "within the hour"
        _say(f"{clock}  ALERT   {alert.kind}, {alert.subject}, {when}, {chance}: {alert.why[0]}")
    if notices := list(dict.fromkeys(f"{each.subject} ({each.kind})" for each in raised if each.severity == "notice")):
        others = f" and {len(notices) - _NOTICES_NAMED} more" if len(notices) > _NOTICES_NAMED else ""
        _say(f"{clock}  notice  {', '.join(notices[:_NOTICES_NAMED])}{others}")


def _sum_up(played: "Demo") -> None:
    from ..simulator.demo_sites import OPENS

    hours = (played.clock - OPENS).total_seconds() / 3600
    published = ", ".join(f"{count:,} {topic}" for topic, count in played.published.most_common())
    _say("\nThe simulation has reached its end." if played.is_over else "")
    _say(f"In {hours:.1f} simulated hours, it published {published or 'nothing'}.")
    _say("For your own data, try `quaycast forecast FILE` or `quaycast backtest FILE --from TIME --out DIR`.")


def _say(text: str) -> None:
    print(text, flush=True)
