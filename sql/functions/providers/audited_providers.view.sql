SELECT audit_table('provider', '{name}', hidden => '{settings}');
