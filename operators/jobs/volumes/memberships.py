"""Which of a history's nodes each group has."""

from collections.abc import Sequence

from ...core.job import Context
from ...history.groups import members
from ...records.types import GROUP_PREFIX


def memberships(context: Context, names: Sequence[str]) -> dict[str, list[int]]:
    """By a group's series, its nodes' places in `names`, if it has any. A node keeps its name, even a group's."""
    if not context.facts["groups"]:
        return {}
    places, found = {name: at for at, name in enumerate(names)}, {}
    for group, own in members(context.facts["groups"].read(), places).items():
        if GROUP_PREFIX + group not in places and (known := [places[node] for node in own if node in places]):
            found[GROUP_PREFIX + group] = known
    return found
