import pytest
from quaycast.daemon.files.reader import Reading, read_file
from quaycast.daemon.offline.recording import record_sources


class Read:
    """What came of one file."""

    def __init__(self, source):
        self.kind = source.kind.name
        self.records = [row for _, row in source.rows]
        self.lines = [line for line, _ in source.rows]
        self.said = "\n".join([source.summary, *source.notes])
        self.faults = {fault.origin.offset: fault.reason for fault in record_sources([source]).rejections}

    def values(self, *fields):
        return [tuple(map(row.get, fields)) if len(fields) > 1 else row.get(fields[0]) for row in self.records]


@pytest.fixture
def read(tmp_path):
    def read(content, name="export.csv", suffix="", zone="UTC", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Read(read_file(f"{path}{suffix}", Reading(**options), lambda _: zone))

    return read
