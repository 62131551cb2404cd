"""The manual's rules for who gets what and when, with no database. Change it with the manual.

The verbs record causes. `work` then applies the present rules to all that is unsent.
"""

from tests.system.model import world
from tests.system.model.chains import Chain
from tests.system.model.digests import Digests, go_alone
from tests.system.model.directory import UsersTable
from tests.system.model.inboxes import UnreadWaits
from tests.system.model.mailboxes import Mailboxes
from tests.system.model.messages import DEFAULT_LIFE, Event, Message
from tests.system.model.mutes import Mute, Mutes
from tests.system.model.people import App, Person, Topic
from tests.system.model.schedules import Schedule
from tests.system.model.sequences import Run, ends
from tests.system.model.world import Delivery


class Model:
    def __init__(self):
        self.now = world.START
        self.app = App()
        self.people = {
            name: Person(name, self.app, world.first_contacts(name), is_member=name in world.PEOPLE)
            for name in (*world.PEOPLE, world.LEAD)
        }
        self.mailboxes = Mailboxes(self.people.values())
        self.digests = Digests()
        self.mutes = Mutes()
        self.outages = {}  # by channel: "refusing" or "disabled"
        self.events = []
        self.unplanned = []
        self.messages = []
        self.chains = {}  # by the number of their event
        self.unread_waits = UnreadWaits({n: c.if_unread for n, c in world.CATEGORIES.items()})
        self.runs = []
        self.named = {}  # by event: its audience when it was sent
        self.endings = {}  # the same, for those that have come due
        self.schedule = None
        self.table = UsersTable()

    # The verbs

    def move_clock(self, to):
        for end in [end for end in self.mutes.ends() if end <= to]:
            held = {
                tenant: self.mutes.types_with("hold", tenant, world.CATEGORY_OF)
                for tenant in (None, *world.TENANTS)
            }
            self.now, self.mutes = end, self.mutes.after(end)
            for tenant, event_types in held.items():
                self._drop_backlog(tenant, event_types)
        self.now = to

    def send(self, event_type, names, options):
        options = dict(options)
        due = options.pop("send_at", None) or self.now
        event = Event(len(self.events), event_type, names, due, **options)
        self.events.append(event)
        self.named[event] = self._audience(event)
        self.unplanned.append(event)

    def cancel(self, event):
        self.events[event].is_cancelled = True
        self.unplanned = [other for other in self.unplanned if not other.is_cancelled]
        if chain := self.chains.get(event):
            chain.cancel()
        self._end_runs(lambda run: run.start.number == event)

    def cancel_key(self, key, tenant):
        for event in self.events:
            if (event.key, event.tenant) == (key, tenant):
                self.cancel(event.number)

    def acknowledge(self, event):
        self.chains[event].acknowledge()

    def mute(self, tenant, scope, action, until):
        self._drop_backlog(tenant, world.types_in(scope))
        self.mutes[tenant, scope] = Mute(action, until)
        self._drop_backlog(tenant, world.types_in(scope))

    def unmute(self, tenant, scope):
        self._drop_backlog(tenant, world.types_in(scope))
        del self.mutes[tenant, scope]
        self._drop_backlog(tenant, world.types_in(scope))

    def set_preference(self, person, category, channel, scope, frequency, tenant=None):
        self.people[person].prefer(Topic(category, tenant), channel, scope, frequency)
        if frequency != "off" and channel in (None, "email") and not scope:
            self.mailboxes.say_yes(self.people[person], Topic(category, tenant))
        self._end(lambda message: message.frequency == "off")

    def unsubscribe(self, person, category, tenant):
        self.mailboxes.unsubscribe(self.people[person], Topic(category, tenant))
        self._end(lambda message: message.frequency == "off")

    def set_tenant_preference(self, tenant, category, channel, frequency):
        self.app.tenants[tenant].prefer(category, channel, frequency)
        self._end(lambda message: message.frequency == "off")

    def set_digest(self, category, at, window):
        self.digests.times[category], self.digests.windows[category] = at, window

    def set_if_unread(self, category, wait):
        self.unread_waits[category] = wait

    def mark(self, person, label, mark):
        self.people[person].inbox.mark(label, mark)

    def read_all(self, person, tenant):
        self.people[person].inbox.read_all(tenant)

    def set_project(self, person, has_project):
        self.people[person].has_project = has_project

    def set_schedule(self, days, clock):
        if self.schedule:
            self.schedule.clock = clock
        else:
            self.schedule = Schedule(days, clock, self.now)

    def pause_schedule(self, is_paused):
        self.schedule.is_paused = is_paused

    def delete_schedule(self):
        self.schedule = None

    def set_active(self, person, is_active, by="call"):
        person = self.people[person]
        if is_active:
            person.deactivated_by -= {by, "table"}
        else:
            person.deactivated_by.add(by)
            self._end(lambda message: message.person is person)

    def write_row(self, person, email):
        self.table.rows[person] = email

    def delete_row(self, person):
        del self.table.rows[person]

    def set_quiet_hours(self, person, hours, tenant=None):
        if person:
            self.people[person].quiet_hours[tenant] = hours
        else:
            self._tenant_or_app(tenant).quiet_hours = hours

    def set_zone(self, person, zone, tenant):
        self.people.get(person, self._tenant_or_app(tenant)).zone = zone

    def _tenant_or_app(self, tenant):
        return self.app.tenants[tenant] if tenant else self.app

    def set_contact(self, person, channel, address):
        if channel == "email":
            self.mailboxes.move(self.people[person], address)
            self._end(lambda message: message.frequency == "off")
        else:
            self.people[person].contacts[channel] = address

    def set_member(self, person, is_member):
        if is_member:
            self.people[person].is_member = True
        else:
            self.people[person].leave_group()
            for message in self.unsent():
                message.predates_leaving |= message.person.name == person
            self._end(lambda message: message.frequency == "off")

    def set_provider(self, channel, state):
        if state == "up":
            del self.outages[channel]
        else:
            self.outages[channel] = state

    def work(self):
        """Does all that workers would do at this moment, and returns what providers accept."""
        self.table.apply_to(self)
        self._note_endings()
        self._look_again()
        for run in self.runs:
            run.note_delay(self.now)
        deliveries = self._send()
        self._run_schedule()
        due = [event for event in self.unplanned if event.due <= self.now]
        while due := due or self._release_steps():
            while due:
                self._plan(due.pop(0))
            deliveries += self._send()
        return deliveries

    # What the machine asks

    def next_moment(self):
        """When time alone next changes anything. Retries are left to whenever workers look."""
        moments = self.mutes.ends()
        moments += [event.due for event in self.unplanned]
        moments += [chain.due for chain in self.chains.values()]
        moments += [run.due for run in self.runs]
        if self.schedule:
            moments += [self.schedule.next_time(person, self.now) for person in self._members()]
        for message in self.unsent():
            moments += [message.digest_time, message.awake_from(self.now)]
            moments.append(self.unread_waits.end(message))
        return min((moment for moment in moments if moment and moment > self.now), default=None)

    def chain_statuses(self):
        """Without the unanswered, since an event that expires early may never get a chain."""
        return {n: chain.status for n, chain in self.chains.items() if chain.status != "unanswered"}

    def inboxes(self):
        return {name: self.people[name].inbox.summary() for name in world.PEOPLE}

    # What waits

    def unsent(self):
        return [message for message in self.messages if not message.has_ended]

    def is_muted(self, message):
        return self.mutes.on(message.event)

    def _end(self, condition):
        for message in filter(condition, self.unsent()):
            message.has_ended = True

    def _drop_backlog(self, tenant, event_types):
        discarded = self.mutes.types_with("discard", tenant, event_types)

        def is_dropped(event):
            return event.type in discarded and tenant in (None, event.tenant)

        for event in [e for e in self.unplanned if is_dropped(e) and e.due <= self.now]:
            self.unplanned.remove(event)
            self._note_planned(event)
        self._end(lambda message: is_dropped(message.event))

    def _look_again(self):
        self._end(lambda message: message.has_left_its_scope(self.now, self.is_muted(message)))
        for item in self.unsent():
            if not item.is_due(self.now):
                self.digests.follow_rules(item, self.unsent(), self.now)
            elif item.digest_made_at and self.is_muted(item) and self._can_be_tried(item):
                # Before each try, a digest gives up the items that a mute holds.
                item.digest_made_at, item.is_failing = None, False

    # Sequences and schedules

    def _note_endings(self):
        """An event ends runs as soon as it is due, whatever becomes of its own message."""
        for event in self.events:
            if event.due <= self.now and not event.is_cancelled:
                self.endings[event] = self.named[event]
        self._end_runs(lambda run: self._has_ending(run.start, run.person))

    def _has_ending(self, start, person):
        return any(ends(*ending, start, person) for ending in self.endings.items())

    def _end_runs(self, condition):
        for run in filter(condition, self.runs):
            run.end()
        self.unplanned = [event for event in self.unplanned if not event.is_cancelled]

    def _start_run(self, start, person):
        run = Run(start, person, self.now)
        is_running = any(r.is_running and r.identity == run.identity for r in self.runs)
        if run.steps and not (
            is_running or person.deactivated_by or self._has_ending(start, person)
        ):
            self.runs.append(run)

    def _release_steps(self):
        events = [event for run in self.runs if (event := run.release(self.now))]
        self.unplanned += events
        return events

    def _note_planned(self, event):
        if event.run:
            event.run.advance([m for m in self.messages if m.event is event], self.now)

    def _run_schedule(self):
        if self.schedule:
            for person, day in self.schedule.take_due(self._members(), self.now):
                self.unplanned.append(
                    Event(day, world.SCHEDULED, (person.name,), self.now, scope=world.GROUP)
                )

    # Planning

    def _members(self):
        return [person for person in self.people.values() if person.is_member]

    def _audience(self, event):
        return [
            person
            for name, person in self.people.items()
            if name in event.names or (person.is_member and f"group:{world.GROUP}" in event.names)
        ]

    def _plan(self, event):
        if event.run and not event.run.is_due(self.now):  # a mute has held it
            self.unplanned.remove(event)
            event.run.is_at_gates = False
            return
        if event.held_by:
            event.due = min(event.held_by.until or self.now, self.now)
        event.held_by = self.mutes.on(event)
        if event.held_by and event.held_by.action == "hold":
            return
        self.unplanned.remove(event)
        if not event.held_by and not (event.expires_at and event.expires_at <= self.now):
            self._fan_out(event, [p for p in self._audience(event) if not event.leaves_out(p)])
        self._note_planned(event)

    def _fan_out(self, event, audience):
        if event.type in world.SEQUENCES:
            for person in audience:
                self._start_run(event, person)
        elif event.category.steps:
            self.chains[event.number] = Chain(self, event, audience)
        else:
            for person in audience:
                written = {c: self.write(event, person, c) for c in event.category.channels}
                if email := written.get("email"):
                    email.entry = written.get("inbox")

    def write(self, event, person, channel):
        """Plans one message, if the person has a contact and wants it."""
        message = Message(event, person, channel, self.now, event.expires_at)
        if not message.address or message.frequency == "off":
            return None
        if person.deactivated_by or event.leaves_out(person):
            return None
        self.digests.place(message, self.unsent(), self.now)
        if not message.digest_time and not message.expires_at:
            wait = message.awake_from(self.now) - self.now
            message.expires_at = event.due + wait + DEFAULT_LIFE
        self.messages.append(message)
        return message

    # Sending

    def _send(self):
        """Tries each thing that may go once, with a chain's earlier steps first."""
        deliveries = []
        while True:
            self._end(lambda message: message.is_due(self.now) and message.is_stale(self.now))
            for chain in self.chains.values():
                chain.climb()
            if not (parcel := next(self._parcels(), None)):
                return deliveries
            if read := list(filter(self._is_read, parcel)):
                self._end(read.__contains__)
            elif any(message.is_needless() for message in parcel):
                for message in parcel:  # a last check is asked once the digest has been made
                    message.join_digest(self.now)
                    message.has_ended = message.is_needless()
            else:
                deliveries += self._try(parcel)

    def _parcels(self):
        """Each message or digest that may go now."""
        digest_of = self.digests.digest_of
        ready = sorted(filter(self._may_go, self.unsent()), key=lambda message: message.step)
        for first in ready:
            parcel = [first]
            if first.digest_time:
                parcel = [m for m in ready if m.digest_time and digest_of(m) == digest_of(first)]
            if not any(self.unread_waits.holds(message, self.now) for message in parcel):
                yield parcel

    def _is_read(self, message):
        minds_inbox = message.digest_time or self.unread_waits.applies_to(message)
        is_read = minds_inbox and message.person.inbox.has_read(message.event)
        return is_read and not message.event.is_critical

    def _may_go(self, message):
        is_held = self.is_muted(message) or message.awake_from(self.now) > self.now
        is_due = message.is_due(self.now) and not message.awaits_step
        # A chain does not wait for a step that has nowhere to go.
        is_pointless = message.event.category.steps and not (message.address or message.digest_time)
        return is_due and (is_pointless or not is_held) and self._can_be_tried(message)

    def _can_be_tried(self, message):
        awaits_provider = message.is_failing and self.outages.get(message.channel) == "disabled"
        return not awaits_provider and message.tried_at != self.now

    def _try(self, parcel):
        first = parcel[0]
        if len(parcel) == 1 and first.digest_time and not first.digest_made_at:
            go_alone(first, self.now)
        outage = self.outages.get(first.channel)
        for message in parcel:
            message.join_digest(self.now)
            message.is_failing = bool(outage)
            if not message.address:
                message.has_ended = True
            elif not outage:
                message.sent_at, message.has_ended = self.now, True
            elif outage == "refusing":
                message.tries, message.tried_at = message.tries + 1, self.now
                message.has_ended = message.tries == message.max_tries
        if not first.sent_at:
            return []
        if first.channel == "inbox":
            first.person.inbox.show(first)
            return []
        events = tuple(sorted(message.event.label for message in parcel))
        is_digest = bool(first.digest_time)
        return [Delivery(self.now, first.person.name, first.address, events, is_digest)]
