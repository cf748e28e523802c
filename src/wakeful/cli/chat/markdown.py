"""Rich's drawing, as lines for the terminal. Their only escapes are the styles that Rich chose."""

from collections.abc import Iterator
from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType
from rich.segment import Segment, Segments
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

from wakeful.cli.output.text import printable

# Rich draws nothing for HTML and link definitions, and hides an image's address. As text, they are all seen.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable(["image", "reference"])
# The terminal's own colours and no backgrounds, which suits light and dark.
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none", "markdown.block_quote": "italic"})


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Syntax]:
        code = str(self.text).removesuffix("\n")
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True, padding=(0, 0, 0, 2))


class Markdown(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {"heading_open": _Heading, "fence": _Code, "code_block": _Code}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)  # A link shows its address, and can't hide another.
        self.parsed = _PARSER.parse(printable(text))
        for token in self._flatten_tokens(self.parsed):
            token.content = printable(token.content)  # Entities and autolinks have been decoded since.
            if token.type == "softbreak":
                token.type = "hardbreak"


class Painter:
    def __init__(self) -> None:
        self._console = Console(theme=_THEME, markup=False, emoji=False, highlight=False)

    def lines(self, drawing: RenderableType, width: int, margin: Text | None = None) -> list[str]:
        """`margin` starts the first line, and the others are indented as far."""
        console, margin = self._console, margin or Text()
        options = console.options.update_width(max(width - margin.cell_len, 8))
        rows = console.render_lines(drawing, options, pad=False)
        while rows and not any(segment.text.strip() for segment in rows[0]):
            del rows[0]
        while rows and not any(segment.text.strip() for segment in rows[-1]):
            del rows[-1]
        segments: list[Segment] = []
        for number, row in enumerate(rows):
            segments += [Segment(" " * margin.cell_len)] if number else margin.render(console)
            segments += [Segment(printable(segment.text), segment.style) for segment in _unpadded(row)]
            segments.append(Segment.line())
        with console.capture() as capture:
            console.print(Segments(segments), crop=False)
        return capture.get().split("\n")[:-1]


def _unpadded(row: list[Segment]) -> list[Segment]:
    """Padding would be copied with the text, and wrap when the window narrows."""
    while row and not row[-1].text.strip():
        row.pop()
    return [*row[:-1], Segment(row[-1].text.rstrip(), row[-1].style)] if row else row
