"""Stories: each sets one thing going under a release, and follows it through the upgrade.

A story is a generator that gets an `App` of its own name. It yields the moment at which it wants
to go on. All stories share one hub and one clock, and reach each moment before any passes it.
"""

from datetime import timedelta
from enum import IntEnum, auto

from tests.support.hub import START
from tests.support.releases import RELEASES


class At(IntEnum):
    LONG_AGO = auto()  # where every story starts
    EARLIER = auto()  # the last moment at which a story may have workers send
    LEASED = auto()  # a story may claim its own messages, and hold on to them
    QUEUED = auto()  # what is sent now gets planned, and is not claimed
    PLANNING = auto()  # what is sent now gets two turns of the planner, and no tick
    PENDING = auto()  # nothing looks at what is done now until after the upgrade
    UPGRADED = auto()  # no worker has run since the migration
    AT_ONCE = auto()  # from here on, workers have done all that was due
    A_MINUTE_ON = auto()
    TEN_MINUTES_ON = auto()
    AN_HOUR_ON = auto()
    NEXT_MORNING = auto()
    NEXT_WEEK = auto()


TIMES = {
    At.LONG_AGO: START - timedelta(days=40),
    At.EARLIER: START,  # a Monday, at noon
    At.UPGRADED: START,
    At.A_MINUTE_ON: START + timedelta(minutes=1),
    At.TEN_MINUTES_ON: START + timedelta(minutes=10),
    At.AN_HOUR_ON: START + timedelta(hours=1),
    At.NEXT_MORNING: START + timedelta(hours=22),
    At.NEXT_WEEK: START + timedelta(days=7),
}

_stories = []


def story(since):
    """Declares a story for the release `since` and all later ones."""

    def declare(function):
        _stories.append((RELEASES.index(since), function))
        return function

    return declare


def stories_of(release):
    return [function for first, function in _stories if first <= RELEASES.index(release)]


class Stories:
    """Takes stories from moment to moment. One that fails is dropped, and the others go on."""

    def __init__(self, generators):
        self.failures = []
        self._waiting = dict.fromkeys(generators, At.LONG_AGO)

    def close(self):
        """Stops the servers of stories that have not ended."""
        for generator in self._waiting:
            generator.close()

    def reach(self, moment):
        for generator in [g for g, wanted in self._waiting.items() if wanted is moment]:
            del self._waiting[generator]
            try:
                wanted = next(generator)
                assert wanted > moment, "a story cannot go back in time"
                self._waiting[generator] = wanted
            except StopIteration:
                assert moment >= At.UPGRADED, f"{generator.__name__} ended before the upgrade"
            except Exception as error:
                error.add_note(f"In the story {generator.__name__}, at {moment.name}.")
                self.failures.append(error)
