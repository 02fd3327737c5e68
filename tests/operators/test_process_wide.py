import threading
import warnings

from quaycast.operators.core.process_wide import IGNORING_WARNINGS


def test_a_setting_holds_until_the_last_thread_leaves_and_is_then_undone():
    before, has_entered, may_leave = list(warnings.filters), threading.Event(), threading.Event()

    def first_in_and_first_out():
        with IGNORING_WARNINGS:
            has_entered.set()
            may_leave.wait()

    other = threading.Thread(target=first_in_and_first_out)
    other.start()
    has_entered.wait()
    with IGNORING_WARNINGS:
        may_leave.set()
        other.join()
        during = list(warnings.filters)
    assert during[0] == ("ignore", None, Warning, None, 0)
    assert warnings.filters == before != during
