import pytest
from quaycast.daemon.plugins.discovery import installed_plugins
from quaycast.operators.forecasting.registry import PLUGINS

TARGETS = {
    "sevens": "Sevens",
    "raises": "Raises",
    "hangs": "Hangs",
    "july": "FailsInJuly",
    "hourly": "Hourly",
    "last-mean": "LastMean",
    "obedient": "Obedient",
    "own-hindcast": "OwnHindcast",
    "absent": "NotThere",
}


@pytest.fixture(scope="package")
def installed(tmp_path_factory, pytestconfig):
    """The unruly forecasters, as an installed package that this process and its children find."""
    folder = tmp_path_factory.mktemp("plugins")
    source = pytestconfig.rootpath / "tests/support/unruly_forecasters.py"
    (folder / "unruly.py").write_text(source.read_text())
    (about := folder / "unruly-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: unruly\nVersion: 1\n")
    lines = [f"{name} = unruly:{target}" for name, target in TARGETS.items()]
    (about / "entry_points.txt").write_text("\n".join(["[quaycast.forecasters]", *lines, "alien = builtins:dict"]))
    return folder


@pytest.fixture(autouse=True)
def _on_the_path(installed, monkeypatch):
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    yield
    for name, plugin in installed_plugins().items():
        plugin.stop()
        del PLUGINS[name]
