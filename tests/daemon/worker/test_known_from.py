"""Covariates and events through a real broker and Redis."""

import time

from tests.support.sites import T0


def test_known_from_defaults_to_the_kafka_timestamp_and_a_closure_without_a_factor_is_logged(deployment):
    deployment.create_topics()
    rain, before = {"site": "north", "name": "rain", "time": T0}, int(time.time())
    deployment.send("covariates", [rain | {"value": 1}, rain | {"value": 2, "known_from": T0 - 60}])
    after = time.time()
    deployment.send("events", [{"site": "north", "name": "depot closure", "from": T0, "to": T0 + 60}])
    # The worker starts later, so its own clock would give another time.
    time.sleep(1)
    worker = deployment.start_worker()
    deployment.wait_stored("north", "covariates", 2)
    deployment.wait_stored("north", "events", 1)
    stated, defaulted = deployment.site("north").history.facts["covariates"].read()["known_from"].to_pylist()
    assert stated == T0 - 60
    assert before <= defaulted <= after
    assert "'depot closure' has no `factor`" in worker.log
