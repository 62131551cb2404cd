SELECT audit_table('operator', '{name}');
