"""An alert that climbs until someone acknowledges it (escalation.md)."""

from datetime import timedelta


class Chain:
    def __init__(self, model, event, audience):
        self.model = model
        self.steps = event.category.steps
        self.named = audience
        self.status = "open"
        self.due = None  # when the wait that is running ends
        self.last_step = 0
        self.wait_starts = {}  # by step
        self.messages = []
        joins = dict.fromkeys(audience, 0)  # the step that brings each person in
        digested = set()  # a digest lists the alert once, and takes no part in the chain
        for number, step in enumerate(self.steps):
            for name in step.adds:
                joins.setdefault(model.people[name], number)
            for person in joins:
                if (person.name, step.channel) in digested:
                    continue
                message = model.write(event, person, step.channel)
                if message and message.digest_time:
                    digested.add((person.name, step.channel))
                    if person not in audience:  # the chain might never have come to them
                        model.messages.remove(message)
                elif message:
                    message.step = number
                    self.messages.append(message)
        if self.messages and not event.expires_at:
            self._postpone_expiries(joins)

    def _postpone_expiries(self, joins):
        """A message's life counts from when it would go if nobody answered and nothing failed."""
        now = self.model.now
        taken = {step for m in self.messages for step in (m.step, joins[m.person] or m.step)}
        start = min(m.awake_from(now) for m in self.messages if joins[m.person] <= min(taken))
        for message in self.messages:
            lowest = min(m.step for m in self.messages if m.person is message.person)
            goes_at = joins[message.person] if message.step == lowest else message.step
            due = sum((self.steps[step].wait for step in taken if step < goes_at), start - now)
            message.expires_at += max(timedelta(), now + due - message.awake_from(now))

    def climb(self):
        """Decides which messages may go now."""
        if self.status != "open":
            return
        step = self._present_step()
        for message in self.messages:
            message.awaits_step = message.step > self._step_for(message.person, step)
            message.is_failing &= not message.awaits_step
        if step < len(self.steps):
            self.last_step = step
        elif all(message.has_ended for message in self.messages):
            wait = self.steps[max([self.last_step, *self.wait_starts])].wait
            sent = [message.sent_at + wait for message in self.messages if message.sent_at]
            self.due = max(sent, default=self.model.now)
            if self.due <= self.model.now:
                self.status = "unanswered"

    def acknowledge(self):
        """Whom the event names, and who has had nothing yet, still gets a first message."""
        spared = []
        for person in self.named:
            own = [message for message in self.messages if message.person is person]
            if not any(message.sent_at for message in own):
                spared += [message for message in own if not message.has_ended][:1]
        self._end("acknowledged", spared)

    def cancel(self):
        self._end("cancelled")

    def _end(self, status, spared=()):
        if self.status == "open":
            self.status, self.due = status, None
            for message in self.messages:
                message.awaits_step = False
                message.has_ended |= message not in spared

    def _present_step(self):
        """The first that has not had its wait, and is not failing."""
        self.due = None
        for number, step in enumerate(self.steps):
            messages = [message for message in self.messages if message.step == number]
            expected = [m for m in messages if not m.sent_at and not _has_missed(m)]
            if number not in self.wait_starts and any(map(self.model.is_muted, expected)):
                return number
            if any(message.sent_at for message in messages):
                ends = self.wait_starts.setdefault(number, self.model.now) + step.wait
                if ends > self.model.now:
                    self.due = ends
                    return number
            elif expected:
                return number
        return len(self.steps)

    def _step_for(self, person, step):
        """Someone whom the event names, and the present step misses, skips ahead."""
        if person not in self.named:
            return step
        own = [m for m in self.messages if m.person is person and not _has_missed(m)]
        return min((m.step for m in own if m.step >= step), default=len(self.steps))


def _has_missed(message):
    return not message.sent_at and (message.is_failing or message.has_ended)
