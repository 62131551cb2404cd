SELECT audit_table('retention', '{app}'), audit_table('attempt_retention', '{app,channel}');
