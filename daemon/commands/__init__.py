"""The `quaycast` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import io
import logging
import os
import sys

import typer

from ...operators.core.errors import RefusedError
from ...state.format import StateError
from ..errors import UserError
from . import demo, doctor, models, offline, state, streams

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="Forecasts and warnings for container terminals and parcel networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    streams.run,
    streams.feed,
    streams.tail,
    offline.forecast,
    offline.replay,
    offline.backtest,
    streams.simulate,
    doctor.doctor,
):
    app.command()(command)
app.add_typer(models.app, name="models")
app.add_typer(state.app, name="state")


def main() -> None:
    # Idle OpenMP threads otherwise spin, and take the CPU from whatever shares it.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # With no spinning at all, waking them for each small step makes two threads slower than one.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # The matrices here are small, and threads make them many times slower on a busy machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator holds on to what is freed, a few hundred MB in a worker.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Libraries and batches make many objects and few cycles, and by default the search for those is frequent.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Nor need they be looked for as the process ends.
    atexit.register(gc.freeze)
    # kafka-python logs each failed connection, and the commands say so once.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    # Names are read as UTF-8 in any locale, so they are written so too.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except UserError as error:
        sys.exit(f"quaycast: {error}")
    except (StateError, RefusedError) as error:
        sys.exit(f"quaycast: {error}.")
    except MemoryError:
        sys.exit("quaycast: There is not enough memory for this; give it more, or less data.")
    except OSError as error:
        sys.exit(f"quaycast: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
