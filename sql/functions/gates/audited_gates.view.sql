SELECT audit_table('throttle', '{app,category,type}'),
       audit_table('recipient_throttle', '{recipient_id,app,category}'),
       audit_table('app_quiet_hours', '{app}'),
       audit_table('quiet_hours', '{recipient_id,app}'),
       audit_table('folding', '{app,category}'),
       audit_table('mute', '{app,type}'),
       audit_table('rate_limit', '{app,type}'),
       audit_table('event_filter', '{app,name}'),
       audit_table('last_check', '{app,type}');

COMMENT ON COLUMN tidings.event.repeats IS 'Set by the hub: on the summary of folded events, how many there were.';
