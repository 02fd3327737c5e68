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


def test_a_daily_peak_is_a_notice_and_unusual_load_an_alert(network):
    site = network()
    values = site.counts(12)
    values[-24:, 0] *= 2
    warnings = site.load(values).publish("warnings")
    assert {one["subject"] for one in warnings if one["severity"] == "alert" and one["details"]["unusual"]} == {"n0"}
    assert {one["severity"] for one in warnings if one["subject"] != "n0"} == {"notice"}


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
