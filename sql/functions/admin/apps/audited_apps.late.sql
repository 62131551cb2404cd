SELECT audit_table('hub', '{only_row}'),
       audit_table('channel', '{name}'),
       audit_table('directory', '{name}'),
       audit_table('app', '{name}'),
       audit_table('producer', '{app,role}'),
       audit_table('category', '{app,name}'),
       audit_table('event_type', '{app,name}', hidden => '{recipients}'),
       audit_table('replay_schedule', '{app,name}');
