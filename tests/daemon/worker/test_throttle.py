import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

from quaycast.daemon.worker.throttle import Throttle

from tests.support.services import wait_until


def test_no_more_than_its_width_are_in_at_once_and_all_get_in():
    throttle, inside, counts, pair = Throttle(2, 600), set(), [], threading.Barrier(2)

    def work(number):
        with throttle.admitted():
            inside.add(number)
            pair.wait(60)
            counts.append(len(inside))
            pair.wait(60)
            inside.remove(number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert counts == [2] * 8


def test_one_that_overstays_lets_the_next_in_beside_it():
    throttle, both = Throttle(1, 0.01), threading.Barrier(2)

    def work(_):
        with throttle.admitted():
            return both.wait(60)

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(work, range(2))) == [0, 1]


def test_those_that_wait_get_in_in_order_of_arrival():
    throttle, order = Throttle(1, 600), []

    def work(number):
        with throttle.admitted():
            order.append(number)

    with ThreadPoolExecutor(1) as pool:
        with throttle.admitted():
            pool.submit(work, "waited")
            wait_until(lambda: throttle.has_line, "a line")
        work("came back at once")
    assert order == ["waited", "came back at once"]


def test_the_more_that_overstay_the_longer_the_next_may_stay(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("quaycast.daemon.worker.throttle.time", clock)
    throttle = Throttle(1, 1)
    with ThreadPoolExecutor(1) as pool, ExitStack() as inside:
        for seconds in range(1, 8):
            inside.enter_context(throttle.admitted())
            clock.now += seconds
        with throttle.admitted():
            clock.now += 7
            waiting = pool.submit(lambda: inside.enter_context(throttle.admitted()))
            wait_until(lambda: throttle.has_line or waiting.done(), "a line")
            assert not waiting.done()
        waiting.result()
