import json
import re

import jsonschema
import pytest
from quaycast.daemon.settings import OUTPUT_TOPICS, load_settings
from quaycast.operators.records.kinds import KINDS

from scripts import generate_docs
from tests.docs.manual import PAGES, ROOT, blocks, prose
from tests.support.sites import Bench


def test_the_generated_pages_are_current():
    assert [path.name for path, text in generate_docs.pages().items() if path.read_text("utf-8") != text] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose(page))]
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert links
    assert broken == []


@pytest.mark.parametrize("topic", [*KINDS, *OUTPUT_TOPICS])
def test_each_topic_has_an_example_that_fits_its_schema(topic):
    example = json.loads(dict(blocks("json"))[topic])
    for record in example if isinstance(example, list) else [example]:
        jsonschema.validate(record, generate_docs.schemas()[topic])
    if topic in KINDS:
        assert Bench().send(topic, example) == []


@pytest.mark.parametrize("text", [text for _, text in blocks("toml")], ids=lambda text: text.split("\n")[0])
def test_each_settings_example_loads(tmp_path, text):
    (tmp_path / "quaycast.toml").write_text(text, "utf-8")
    assert load_settings(tmp_path / "quaycast.toml") != load_settings()
