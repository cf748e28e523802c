import random

from wakeful.cli.chat.answer import STARTED_OVER, Answer
from wakeful.cli.chat.blocks import MAX_CHARS

PIECES = ["word ", "\n", "\n\n", "```py\n", "```\n", "- item\n", "  more\n", "| a | b |\n|---|---|\n", "x" * 1500, " "]


def stream(text, sizes):
    answer, blocks, at = Answer(), [], 0
    while at < len(text):
        blocks += answer.add(text[at : (at := at + sizes())])
        assert len(answer.open.text) <= 3 * MAX_CHARS  # which is what makes a long answer linear
    return answer, blocks


def test_however_much_of_a_text_streams_and_in_whatever_pieces_it_is_printed_the_same():
    rng = random.Random(7)
    for _ in range(300):
        text = "".join(rng.choices(PIECES, k=rng.randrange(1, 80)))
        answer, blocks = stream(text[: rng.randrange(len(text) + 1)], lambda: rng.choice((1, 3, 50, 5000)))
        whole = Answer().rest(text)
        assert blocks + answer.rest(text) == whole
        assert sum(block.text.count("x") for block in whole) == text.count("x")


def test_a_megabyte_is_cut_into_small_blocks_that_keep_their_fence_or_header():
    for start, row in (("```py\n", "x = 1\n"), ("| a | b |\n|---|---|\n", "| 1 | 2 |\n"), ("", "x")):
        _, blocks = stream(start + row * (2**20 // len(row)), lambda: 100)
        assert len(blocks) > 250 and all(block.text.startswith(start + row) for block in blocks)


def test_a_call_that_is_made_again_is_not_printed_twice_unless_it_differs():
    answer = Answer()
    assert [block.text for block in answer.add("One.\n\nTw")] == ["One.\n\n"]
    answer.start_over()
    assert answer.add("One.\n\nTwo.\n\nThr") == []
    assert [block.text for block in answer.rest("One.\n\nTwo.")] == ["Two."]
    assert [block.text for block in answer.rest("Other.")] == [STARTED_OVER.text, "Other."]
