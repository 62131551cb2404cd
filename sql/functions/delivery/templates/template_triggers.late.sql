CREATE OR REPLACE TRIGGER reissue_templates AFTER INSERT OR UPDATE ON email_setting
FOR EACH ROW EXECUTE FUNCTION reissue_templates();

SELECT audit_table('email_setting', '{app}'),
       audit_table('sample', '{app,type}', hidden => '{data}');
