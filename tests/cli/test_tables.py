from corehours.cli.tables import print_table


def test_columns_line_up_where_a_character_takes_two_cells_or_none(capsys):
    names = ["\u7269\u7406", "cafe\u0301", "user01"]
    print_table(["name", "jobs"], [{"name": name, "jobs": 1200} for name in names])
    assert capsys.readouterr().out.splitlines() == [
        "name     jobs",
        "\u7269\u7406    1,200",
        "cafe\u0301    1,200",
        "user01  1,200",
    ]


def test_a_name_is_never_read_as_markup_or_escape_codes(capsys):
    print_table(["name"], [{"name": "[red]a:smile:\x1b[2J\n"}])
    assert capsys.readouterr().out.splitlines() == ["name", r"[red]a:smile:\x1b[2J\n"]
