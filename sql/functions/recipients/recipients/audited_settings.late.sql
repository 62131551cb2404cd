SELECT audit_table('contact_setting', '{only_row}');
