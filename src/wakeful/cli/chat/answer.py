"""One model call's text on its way to the scrollback, where nothing can be taken back."""

from wakeful.cli.chat.blocks import MAX_CHARS, Block, Blocks

STARTED_OVER = Block("*(That answer was interrupted. Here it is from its start.)*", continues=False)


class Answer:
    """Deltas are live only, and can be lost or void. The stored step has the last word."""

    def __init__(self) -> None:
        self._blocks = Blocks()
        self._printed: list[str] = []
        self._glimpse: str | None = None
        """After a gap: the latest deltas, which can be shown but not printed."""

    @property
    def open(self) -> Block:
        return self._blocks.open if self._glimpse is None else Block(self._glimpse, continues=False)

    def add(self, delta: str, *, after_gap: bool = False) -> list[Block]:
        if after_gap or self._glimpse is not None:
            self._glimpse = f"{self._glimpse or ''}{delta}"[-MAX_CHARS:]
            return []
        done = self._blocks.feed(delta)
        self._printed += [source for _, source in done]
        return [block for block, _ in done]

    def start_over(self) -> None:
        """The call is being made again."""
        self._blocks, self._glimpse = Blocks(), "" if self._printed else None

    def rest(self, text: str) -> list[Block]:
        """What is left to print of the whole `text`."""
        printed, whole = "".join(self._printed), Blocks()
        agrees = text.startswith(printed)
        # The same text is cut at the same places, however it arrives.
        blocks = [*(block for block, _ in whole.feed(text)), whole.open]
        return blocks[len(self._printed) :] if agrees else [STARTED_OVER, *blocks]
