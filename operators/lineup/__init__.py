"""The berth line-up: when each current and coming call will berth and leave. It is a function of calls and moves.

Any job may ask for it, and it needs no trained model:

    from ...lineup.line_up import LineUp, line_up

    for ship in line_up(context, now):      # in order of arrival, or else of planned arrival
        ship.call, ship.berth, ship.cranes  # the cranes are those stated, or else the norms'
        ship.lifts_left                     # boxes still to be moved
        ship.berthings, ship.departures     # `DRAWS` instants each, in epoch seconds

Draw i of every ship belongs to one future, in which ships that share a place take it in turn. The berthings of a ship
at berth are all its arrival. Draws are seeded by site and call.

`line_up` reads and learns afresh. A job that asks often keeps a `LineUp(context)`, gives `follow` the changes of each
update (so its descriptor lists `calls` and `moves`), and asks `at(now)`.
"""
