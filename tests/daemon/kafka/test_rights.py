"""The manual's table of ACLs, held against Kafka's authorizer."""

import json
import re
from pathlib import Path

import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.kafka.clients import KafkaAwayError
from quaycast.daemon.kafka.topics import ensure_topics
from quaycast.daemon.redis import open_redis
from quaycast.daemon.settings import OUTPUT_TOPICS, load_settings
from quaycast.operators.records.kinds import KINDS

from tests.support.deployment import Deployment
from tests.support.secured import LIMITED_USER
from tests.support.services import wait_until
from tests.support.sites import volumes

MANUAL = Path(__file__).parents[3] / "docs" / "operating.md"
_OPERATIONS = {"Read": "READ", "Write": "WRITE", "Create": "CREATE", "DescribeConfigs": "DESCRIBE_CONFIGS"}


def rights_of(settings, *commands):
    """By (operation, kind of resource, name), the operation as the manual spells it."""
    topics = {
        "input topics": map(settings.topic, KINDS),
        "topics of `inputs`": [source.topic for source in settings.inputs],
        "the internal topic": [settings.topic("by-site")],
        "output topics": map(settings.topic, OUTPUT_TOPICS),
        "`warnings`": [settings.topic("warnings")],
        "`sites`": [settings.topic("sites")],
    }
    resources = {words: [("TOPIC", name) for name in names] for words, names in topics.items()}
    resources["the group"] = [("GROUP", settings.group)]
    table = MANUAL.read_text().partition("### Rights")[2].partition("\n## ")[0]
    return {
        (_OPERATIONS[operation], *resource): operation
        for who, operation, places in re.findall(r"^\| (`.+?) \| (\w+) \| (.+?) \|", table, re.MULTILINE)
        if any(f"`{command}`" in who for command in commands)
        for place in places.split(", ")
        for resource in resources[place]
    }


@pytest.fixture
def limited(secured, secured_kafka, redis_server, tmp_path):
    """The same deployment as `secured`, with a topic of `inputs`, for a user who has only what is granted."""
    secured.create_topic("theirs", {})
    names = {"group": secured.settings.group, "topic_prefix": secured.settings.topic_prefix, "partitions": 1}
    with Deployment(tmp_path / "limited", secured_kafka.address, redis_server.url, **names) as deployment:
        deployment.configure(**secured_kafka.settings("SCRAM-SHA-256", tmp_path, LIMITED_USER))
        with open(deployment.config, "a") as config:
            config.write(f'[[inputs]]\ntopic = "{secured.settings.topic("theirs")}"\nkind = "volumes"\n')
        deployment.settings = load_settings(Path(deployment.config))
        yield deployment


def test_the_manuals_rights_are_enough_for_a_worker_and_for_each_command(limited, secured, secured_kafka, tmp_path):
    def run(command, *arguments, beside=()):
        secured_kafka.grant_only(rights_of(limited.settings, command, *beside))
        done = limited.run(command, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (file := tmp_path / "volumes.csv").write_text("node,time,volume\ngate,2024-03-01T10:00Z,5\n")
    run("feed", file, "--site", "fed", "--timezone", "Europe/Oslo")
    assert "FIX" not in run("doctor")
    worker = limited.start_worker().wait_ready()
    record = {"site": "theirs", "node": "gate", "time": "2024-03-01T10:00:00Z", "volume": 1}
    secured.send("theirs", [record, b"not a record"])
    for site in ("fed", "theirs"):
        limited.wait_stored(site, "volumes", 1)
    run("state", "drop", "theirs", "--yes", beside=["run"])
    worker.end()
    # A worker that finds Redis empty reads `warnings` too.
    open_redis(limited.settings).flushall()
    worker = limited.start_worker().wait_ready()
    limited.wait_stored("fed", "volumes", 1)
    worker.end()
    assert "authoriz" not in limited.logs().lower()
    assert "not a record" in json.loads(run("tail", "rejected").splitlines()[0]).values()
    assert rights_of(limited.settings, "state", "models").keys() < rights_of(limited.settings, "run").keys()


def test_a_worker_starts_with_the_topics_and_rights_of_the_release_before(limited, secured, secured_kafka, doctor):
    added = set(map(limited.settings.topic, ("covariates", "groups", "rosters", "workload")))
    rights = [right for right in rights_of(limited.settings, "run") if right[2] not in added]
    secured_kafka.grant_only([*rights, ("READ", "TOPIC", limited.settings.topic("groups"))])
    worker = limited.start_worker().wait_ready()
    secured.send("volumes", [volumes("north", range(48))])
    wait_until(lambda: secured.read("node-forecasts"), limited.logs)
    assert f"goes without {limited.settings.topic('covariates')}" in worker.log
    assert "groups (Create is not allowed)" in worker.log
    assert limited.settings.topic("covariates") in doctor(limited)


@pytest.mark.parametrize("topics_exist", [False, True])
def test_doctor_names_each_right_that_is_taken_away(limited, secured, secured_kafka, doctor, topics_exist):
    rights = rights_of(limited.settings, "doctor")
    if topics_exist:
        secured.create_topics()
        rights = {right: operation for right, operation in rights.items() if operation != "Create"}
    secured_kafka.grant_only(rights)
    assert doctor(limited) == ""
    assert "not allow" not in doctor(limited, "note")
    for right, operation in rights.items():
        if topics_exist and operation == "DescribeConfigs":
            continue
        secured_kafka.grant_only(rights.keys() - {right})
        is_advice = operation == "DescribeConfigs" and not right[2].endswith("by-site")
        lines = doctor(limited, "note" if is_advice else "FIX").splitlines()
        named = [line for line in lines if re.search(rf"\b{operation}\b", line)]
        assert [re.findall(r"test-[\w.-]*\w", line) for line in named] == [[right[2]]], (right, lines)


def test_a_topic_that_may_not_be_seen_or_read_is_not_taken_for_missing_or_empty(limited, secured, secured_kafka):
    secured.create_topics()
    secured.send("warnings", [1])
    secured_kafka.grant_only([])
    for attempt in (limited.create_topics, lambda: limited.read("warnings")):
        with pytest.raises(UserError, match="does not allow Describe on the topic") as raised:
            attempt()
        assert not isinstance(raised.value, KafkaAwayError)
    secured_kafka.grant_only([("DESCRIBE", "TOPIC", limited.settings.topic("warnings"))])
    for follow in ("--follow", "--no-follow"):
        tail = limited.run("tail", "warnings", follow)
        assert (tail.returncode, tail.stdout) == (1, "")
        assert "does not allow Read on the topic" in tail.stderr


def test_a_refused_creation_names_the_right(limited, secured_kafka):
    secured_kafka.grant_only([("DESCRIBE", "TOPIC", limited.settings.topic("sites"))])
    with pytest.raises(UserError, match=r"sites \(Create is not allowed\)"):
        ensure_topics(limited.settings, ["sites"])


def test_a_session_outside_the_defaults_is_remarked_where_the_broker_hides_its_limits(limited, secured_kafka, doctor):
    secured_kafka.grant_only(rights_of(limited.settings, "doctor"))
    limited.settings = limited.settings.model_copy(update={"session_seconds": 2})
    assert "does not tell its limits" in doctor(limited, "note")
