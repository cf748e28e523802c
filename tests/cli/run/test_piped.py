import os
import sys
import threading

import pytest

from wakeful.cli.run import piped
from wakeful.errors import InvalidInput, TooLarge


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as stdin, os.fdopen(writer, "wb", buffering=0) as writing:
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(piped, "STDIN", reader)
        monkeypatch.setattr(piped, "START_SECONDS", 0.01)
        yield writing


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "é\n"), (["-"], "é\n"), (["Review."], "Review.\n\né\n"), (["Review.", "-"], "Review.\n\né\n")],
)
def test_it_is_the_message_or_follows_it(pipe, words, message):
    pipe.write("é\n".encode())
    pipe.close()
    assert piped.message_from(words) == message


def test_a_silent_pipe_is_left_out_with_a_word(pipe, capsys):
    assert piped.message_from(["Review."]) == "Review."
    assert "left out" in capsys.readouterr().err


def test_a_dash_waits_for_a_slow_pipe(pipe):
    late = threading.Timer(0.05, lambda: (pipe.write(b"late"), pipe.close()))
    late.start()
    assert piped.message_from(["Review.", "-"]) == "Review.\n\nlate"
    late.join()


def test_half_a_message_is_not_sent(pipe, monkeypatch):
    monkeypatch.setattr(piped, "END_SECONDS", 0.01)
    pipe.write(b"half")
    with pytest.raises(InvalidInput, match="hasn't ended"):
        piped.message_from(["Review."])


@pytest.mark.parametrize(("data", "error"), [(b"\xff", InvalidInput), (b"x" * 11, TooLarge)])
def test_bad_input_is_named(pipe, monkeypatch, data, error):
    monkeypatch.setattr(piped, "MAX_BYTES", 10)
    pipe.write(data)
    pipe.close()
    with pytest.raises(error, match="Standard input"):
        piped.message_from([])
