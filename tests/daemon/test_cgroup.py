"""On folders laid out as the kernel's are."""

import math

import pytest
from quaycast.daemon.cgroup import free_memory, limited_cgroups


@pytest.mark.parametrize(
    ("membership", "limits", "expected"),
    [
        ("0::/\n", {"": "1000"}, [""]),
        ("0::/\n", {"": "max"}, []),
        ("0::/pods/pod/worker\n", {"pods": "9000", "pods/pod": "1000", "pods/pod/worker": "max"}, ["pods/pod", "pods"]),
        ("4:memory:/docker/a\n0::/docker/a\n", {}, []),
        ("4:memory:/docker/a\n", {}, []),
    ],
    ids=["container", "no limit", "limited ancestors", "hybrid", "v1"],
)
def test_the_cgroups_that_limit_memory_are_found(tmp_path, membership, limits, expected):
    (tmp_path / "membership").write_text(membership)
    for group, limit in limits.items():
        (tmp_path / group).mkdir(exist_ok=True)
        (tmp_path / group / "memory.max").write_text(f"{limit}\n")
    assert limited_cgroups(tmp_path, tmp_path / "membership") == [tmp_path / group for group in expected]


@pytest.mark.parametrize(("limit", "expected"), [("1000", 400), ("max", math.inf)])
def test_the_file_cache_counts_as_free_and_shared_memory_does_not(tmp_path, limit, expected):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    (tmp_path / "memory.current").write_text("990\n")
    counts = "anon 500\nfile 480\nshmem 100\ninactive_file 300\nactive_file 80\nslab_reclaimable 10\n"
    (tmp_path / "memory.stat").write_text(counts)
    assert free_memory(tmp_path) == expected
