def alerts(site):
    return [one for one in site.publish("warnings") if one["severity"] == "alert"]


def test_one_overload_is_one_warning_from_hours_ahead_until_it_is_over(network):
    site = network(volumes={"horizon": 18})
    values = site.counts(8.6)
    site.send("capacities", [{"node": "n0", "capacity": 310}])
    told = alerts(site.load(values[: 7 * 24 + 19]))
    assert (told[0]["status"], told[0]["threshold"]) == ("raised", 310)
    assert told[0]["lead_hours"] in (12, 13)
    assert told[0]["probability"] > 0.95
    assert 370 < told[0]["expected_peak"] < 410
    assert "capacity of 310" in told[0]["why"][0]
    for hour in range(7 * 24 + 19, 8 * 24 + 12):
        told += alerts(site.load(values[hour : hour + 1], hour))
    assert {one["key"] for one in told} == {told[0]["key"]}
    assert [one["status"] for one in told] == ["raised", *["changed"] * (len(told) - 2), "cleared"]
    assert len(told) <= 6


def test_a_daily_peak_is_a_notice_and_so_is_unusual_load_without_a_record(network):
    site = network()
    values = site.counts(12)
    values[-24:, 0] *= 2
    warnings = site.load(values).publish("warnings")
    assert {one["subject"] for one in warnings if one["details"]["unusual"]} == {"n0"}
    assert {one["severity"] for one in warnings} == {"notice"}


def test_unusual_load_is_an_alert_after_a_backfill_in_which_surges_lasted(network):
    site = network()
    values = site.counts(24, nodes=30)
    for node in range(1, 30):
        values[(17 + node % 5) * 24 :, node] *= 2
    values[-24:, 0] *= 2
    assert "n0" in {one["subject"] for one in alerts(site.load(values))}
    assert {one.severity for one in site.site.open_warnings() if not one.details["unusual"]} == {"notice"}


def test_load_warnings_are_judged_by_what_came(network):
    site = network(volumes={"horizon": 18})
    values = site.counts(8.6, nodes=3)
    site.send("capacities", [{"node": f"n{node}", "capacity": limit} for node, limit in enumerate((310, 370, 2000))])
    # On the last morning n0 peaks as warned, n1 does not, and n2 breaches out of the blue.
    values[8 * 24 :, 1] = 100
    values[8 * 24 + 12, 2] = 2500
    site.load(values[: 7 * 24 + 19]).publish()
    for hour in range(7 * 24 + 19, len(values)):
        site.load(values[hour : hour + 1], hour).publish()
    score = site.site.runners["volumes"].start().track_record.tallies["load-capacity"].score("")
    assert (score.warnings, score.precision, score.incidents, score.recall) == (2, 0.5, 2, 0.5)
    assert score.lead_hours in (12, 13)


def test_a_capacity_applies_from_its_date_and_raising_it_clears_the_warning(network):
    site = network()
    site.send(
        "capacities", [{"node": "n0", "capacity": 900}, {"node": "n0", "capacity": 300, "valid_from": site.at(144)}]
    )
    (warning,) = alerts(site.load(site.counts(5)))
    assert warning["lead_hours"] > 24
    assert site.table("capacity")["n0"][[24, 25]].tolist() == [900, 300]
    assert site.table("capacity")["n1"].isna().all()
    site.send("capacities", [{"node": "n0", "capacity": 800, "valid_from": site.at(144)}])
    assert [one["status"] for one in alerts(site)] == ["cleared"]


def test_open_warnings_are_bounded_and_alerts_go_first(network):
    site = network(volumes={"max_warnings": 2})
    site.send("capacities", [{"node": "n3", "capacity": 500}])
    assert [one["subject"] for one in site.load(site.counts(5)).publish("warnings")] == ["n3", "n3"]
