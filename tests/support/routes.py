"""Route plans from plain records."""

import pyarrow as pa
from quaycast.operators.jobs.volumes.routes.plans import build_plans
from quaycast.operators.records.columns import stored_schema
from quaycast.operators.records.kinds import KINDS


def plans_of(records):
    times, routes = zip(*((record["valid_from"], record["routes"]) for record in records), strict=True)
    routes = pa.array(routes, stored_schema(KINDS["routes"]).field("routes").type)
    return list(build_plans([pa.table({"valid_from": times, "routes": routes})]))
