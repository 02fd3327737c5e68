"""Each format's export opens whole. A file in `exports/` is never made again once its format is released."""

import json
from datetime import timedelta

import pytest
from quaycast.operators.catalogue import JOBS
from quaycast.operators.site import Site
from quaycast.state.export import read_export
from quaycast.state.format import FORMAT, StateError

from scripts.make_export import END, EXPORTS, SETTINGS, contents


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_an_export_opens_whole_and_its_trained_models_forecast(number):
    ((name, fields),) = read_export(EXPORTS / f"format-{number}.zip")
    now = (END + timedelta(minutes=1)).timestamp()
    site = Site(name, SETTINGS, now, fields)
    assert contents(site) == json.loads((EXPORTS / f"format-{number}.json").read_text("utf-8"))
    site.forget_published()
    results = [json.loads(message.value) for message in site.publish(now)]
    assert {result.get("model") for result in results} >= {"boosted@1", "elm@1", "arima-lightgbm@1"}
    assert all(len(site.runners[job].start().job.outlook()) for job in JOBS.keys() - {"berth"})


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_truncated_export_is_refused_by_name(tmp_path, share):
    whole = (EXPORTS / "format-1.zip").read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(StateError, match=r"cut\.zip is not a whole export"):
        list(read_export(tmp_path / "cut.zip"))
