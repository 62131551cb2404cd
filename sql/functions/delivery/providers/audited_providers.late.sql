SELECT audit_table('provider', '{name}', hidden => '{settings}'),
       audit_table('allow_list', '{only_row}', hidden => '{entries}'),
       audit_table('resend_interval', '{app,type}');
