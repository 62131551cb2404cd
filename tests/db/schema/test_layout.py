from scripts.lint_sql import problems


def test_the_linter_finds_long_lines_and_positional_parameters_but_not_those_for_execute():
    text = "\n".join(
        [
            "CREATE FUNCTION f(name text) RETURNS void LANGUAGE plpgsql AS $$",
            "BEGIN -- it isn't $1",
            "EXECUTE 'SELECT $1' USING name; EXECUTE $q$SELECT $1$q$ USING name;",
            "PERFORM $1;",
            "-" * 120,
            "-" * 121,
        ]
    )
    assert sorted(line for line, _ in problems(text)) == [4, 6]
