"""Libraries are used by their public names only, and none is patched."""

import ast
import inspect
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ("operators", "state", "daemon")
OURS = {"quaycast", "tests", "benchmarks", "deploy", "scripts"}
# Named tuples' methods and `os._exit` are documented, despite their names.
PUBLIC = {"_replace", "_fields", "_asdict", "_make", "_exit"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in PUBLIC


def root_of(node):
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", None)


def offences(tree, our_names):
    nodes, libraries = list(ast.walk(tree)), set()
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            path = [*(getattr(node, "module", None) or "").split("."), *alias.name.split(".")]
            if not getattr(node, "level", 0) and next(filter(None, path)) not in OURS:
                libraries.add((alias.asname or alias.name).partition(".")[0])
                yield from (f"imports {part}" for part in path if is_private(part))
    for node in nodes:
        if isinstance(node, ast.Attribute):
            # librdkafka's own error codes are public constants, such as KafkaError._PARTITION_EOF.
            is_code = node.attr.isupper() and root_of(node).endswith("KafkaError") if root_of(node) else False
            if is_private(node.attr) and not is_code and (root_of(node) in libraries or node.attr not in our_names):
                yield f"uses {node.attr}"
        is_written = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
        if is_written and root_of(node) in libraries and not ast.unparse(node).startswith("os.environ"):
            yield f"patches {ast.unparse(node)}"


def defined_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield getattr(node, "attr", None) or getattr(node, "id", None)


def test_no_private_name_of_a_library_is_used_and_none_is_patched():
    paths = [path for folder in (*SOURCE, "benchmarks", "deploy", "scripts") for path in (ROOT / folder).rglob("*.py")]
    trees = {path: ast.parse(path.read_text("utf-8")) for path in paths}
    ours = {name for tree in trees.values() for name in defined_in(tree)}
    assert [(path.name, offence) for path, tree in trees.items() for offence in offences(tree, ours)] == []


@pytest.mark.parametrize(
    "program",
    [
        "from faust.app import _private",
        "consumer._coordinator.reset()",
        "from kafka import KafkaConsumer\nKafkaConsumer.DEFAULT_CONFIG['a'] = 1",
        "import faust\nfaust.App.start = None",
    ],
)
def test_the_check_notices(program):
    assert list(offences(ast.parse(program), set()))


def test_no_private_method_of_a_library_is_overridden():
    pytest.importorskip("torch")
    paths = [path for folder in SOURCE for path in (ROOT / folder).rglob("*.py")]
    names = (".".join(("quaycast", *path.relative_to(ROOT).with_suffix("").parts)) for path in paths)
    modules = [import_module(name.removesuffix(".__init__")) for name in names]
    classes = {each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)}
    overridden = [
        (ours.__name__, name)
        for ours in classes
        if ours.__module__.startswith("quaycast")
        for name, member in vars(ours).items()
        if is_private(name) and inspect.isfunction(member) and member.__module__ == ours.__module__
        for base in ours.__mro__
        if not base.__module__.startswith("quaycast") and name in vars(base)
    ]
    assert overridden == []
