import tidegate
from tests.support.logbook import Logbook
from tidegate.schemas.events import Epoch, KindState, Position
from tidegate.view.view import View

THING = tidegate.Kind("example.com/v1", "Thing", "things")


def new_view():
    return View({THING.id: set()})


def test_a_log_that_lost_what_a_reader_saw_is_not_trusted_until_the_kind_is_listed_again():
    log = Logbook([THING])
    log.put(THING, "a", "x", spec=1)
    earlier = log.load(new_view())
    log.records.pop()
    view = log.load(new_view())
    view.succeed(earlier)
    assert view.state(THING.id).state == "unavailable"

    log.records.append(Epoch(id="second", ancestors=(view.position,)))
    assert log.advance(view).state(THING.id).state == "unavailable"
    log.records.append(KindState(kind=THING.id, state="synced", listed="second"))
    assert log.advance(view).state(THING.id).state == "synced"


def test_a_rebuilt_view_of_an_intact_log_is_trusted_at_once():
    log = Logbook([THING])
    earlier = log.load(new_view())
    log.records.append(Epoch(id="second", ancestors=(Position("first", 2),)))
    view = log.load(new_view())
    view.succeed(earlier)
    assert view.state(THING.id).state == "synced"


def test_a_state_that_outlived_a_purge_vouches_for_nothing():
    log = Logbook([THING])
    log.records[0] = Epoch(id="unrelated")
    assert log.load(new_view()).state(THING.id).state == "unavailable"
