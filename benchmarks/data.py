"""Where the real data is. It has no licence that allows copying, so it is not in this repository."""

import os
import sys
from pathlib import Path


def data_folder() -> Path:
    folder = Path(os.environ.get("QUAYCAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        sys.exit("This benchmark needs the real data: set QUAYCAST_DATA to its folder.")
    return folder
