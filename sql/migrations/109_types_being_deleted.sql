-- Its app is being deleted. A caller's INSERT reads this row anyway, and is spared a look at `deletion`.
ALTER TABLE event_type ADD is_being_deleted boolean NOT NULL DEFAULT false;
