import pytest

from wakeful.cli.output.text import one_line, printable, some


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J\x9b1m\x07", r"\x1b[2J\x9b1m\x07"),
        ("safe\rforged", r"safe\rforged"),
        ("\u202egnp.exe", r"\u202egnp.exe"),
        ("half \ud83d", r"half \ud83d"),
        ("a\r\n\tb é 👩‍💻", "a\n\tb é 👩‍💻"),
    ],
)
def test_printable_spells_out_what_a_terminal_would_obey(text, shown):
    assert printable(text) == shown


def test_one_line_folds_and_marks_what_it_cuts():
    assert one_line(" a\n\n b\u2028c ") == "a b c"
    assert one_line("x" * 1000, 5) == "xxxx…"
    assert one_line("a" + " " * 1000 + "b", 5) == "a…"


def test_some_counts_the_rest():
    assert [some(list("abcdef"[:n])) for n in (1, 2, 6)] == ["a", "a and b", "a, b, c and 3 more"]
