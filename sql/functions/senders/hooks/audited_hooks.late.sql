SELECT audit_table('hook', '{app,name}'), audit_table('watch', '{app,name}');
