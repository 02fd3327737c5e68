"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/**/*.md")])

_BLOCK = re.compile(r"^```(\w*) ?([\w-]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(language, of_plugin=False):
    """The label after the language, and the text, of each such block. The example plug-in has tests of its own."""
    found = (block for page in PAGES for block in _BLOCK.findall(page.read_text("utf-8")))
    return [(label, text) for spelt, label, text in found if spelt == language and (label == "plugin") == of_plugin]


def commands(label=""):
    """Every `quaycast` line, in the order of its page. Blocks with a label need files or services of their own."""
    lines = (line for own, text in blocks("sh") if own == label for line in text.replace("\\\n", "").splitlines())
    return list(dict.fromkeys(line for line in lines if line.startswith("quaycast ")))


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))
