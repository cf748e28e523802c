import random

import pytest_asyncio

LINK = 'href="{0}" title="{0}" target="_blank" rel="noopener noreferrer"'
A, B = LINK.format("https://a.test/"), LINK.format("https://a.test/b_(c)")
CODE = (
    '<div class="md-code"><div class="md-code-bar"><span>{}</span><button class="text-button" type="button">Copy code'
    "</button></div><pre><code>{}</code></pre></div>"
)
CASES = {
    "one\ntwo\r\n\r\nthree": "<p>one\ntwo</p><p>three</p>",
    "# Big #\n### C#\n#tag": "<h3>Big</h3><h5>C#</h5><p>#tag</p>",
    "*a* __b__ ~~c~~ ***d***": "<p><em>a</em> <strong>b</strong> <del>c</del> <strong><em>d</em></strong></p>",
    "**a *b*** ***c* d**": "<p><strong>a <em>b</em></strong> <strong><em>c</em> d</strong></p>",
    r"snake_case_name, 2 * 3 * 4, \*x\*, ~5": "<p>snake_case_name, 2 * 3 * 4, *x*, ~5</p>",
    "`*a*` `` b`c `` `open": "<p><code>*a*</code> <code>b`c</code> `open</p>",
    "**half": "<p>**half</p>",
    '[*x*](https://a.test/b_(c) "t")': f"<p><a {B}><em>x</em></a></p>",
    "(https://a.test/). <https://a.test/>": f"<p>(<a {A}>https://a.test/</a>). <a {A}>https://a.test/</a></p>",
    "![cat](https://a.test/)": f'<p><a {A} class="md-image">cat</a></p>',
    "[![b](https://b.test/)](https://a.test/)": f"<p><a {A}>b</a></p>",
    "[a](javascript:x()) [b](data:,x)": "<p>[a](javascript:x()) [b](data:,x)</p>",
    "[c](/token) [d](//a)": "<p>[c](/token) [d](//a)</p>",
    "<b>x</b> &amp;": "<p>&lt;b&gt;x&lt;/b&gt; &amp;amp;</p>",
    "3. a\n  - b\n\n4. c": '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol>',
    "- [x] a": (
        '<ul><li class="md-task"><input type="checkbox" disabled="" checked="" aria-label="Done"><p>a</p></li></ul>'
    ),
    "It was in\n2024. Yes": "<p>It was in\n2024. Yes</p>",
    "> a\n> > b\n\n* * *": "<blockquote><p>a</p><blockquote><p>b</p></blockquote></blockquote><hr>",
    "````md\n```\n# a\n````\nb": CODE.format("md", "```\n# a") + "<p>b</p>",
    "- a\n  ```\n  b\n\n    c": f"<ul><li><p>a</p>{CODE.format('', 'b' + chr(10) * 2 + '  c')}</li></ul>",
    "| a | b |\n|---|--:|\n| `c\\|d` | 1 | extra |": (
        '<div class="md-table"><table><thead><tr><th class="md-left">a</th><th class="md-right">b</th></tr></thead>'
        '<tbody><tr><td class="md-left"><code>c|d</code></td><td class="md-right">1</td></tr></tbody></table></div>'
    ),
}
PIECES = ["\n", "\n", "\n\n", "- ", "1. ", "  ", "> ", "```", "# ", "|", "|-|\n", "-", "*", "**", "`", "[", "a", "b "]
# A quadratic reader would need minutes for one of these, and a recursive one would run out of stack.
HOSTILE = ["[", "![", "*a ", "*a **b ", "_a_", "`a``", "[a](", '[a]( "', "> ", "- ", "1. ", "<https://", " ", "#", "|-"]


@pytest_asyncio.fixture(loop_scope="session")
async def page(console):
    await console.start("lead", signed_in=False)
    await console.open("#/")
    return console.page


def using(module, function):
    return f"async (input) => ({function})(await import('/console/transcript/{module}.js'), input)"


async def test_markdown_becomes_these_nodes(page):
    render = using("markdown", "({markdown}, texts) => texts.map((text) => markdown(text).innerHTML)")
    assert dict(zip(CASES, await page.evaluate(render, list(CASES)), strict=True)) == CASES


async def test_text_that_comes_a_character_at_a_time_ends_up_the_same(page):
    chance = random.Random(1)
    texts = ["\n\n".join(CASES), *("".join(chance.choices(PIECES, k=30)) for _ in range(300))]
    differing = """({markdown, growingMarkdown}, texts) => texts.filter((text) => {
        const {element, write} = growingMarkdown();
        for (const character of text) write(character);
        return element.innerHTML !== markdown(text).innerHTML;
    })"""
    assert await page.evaluate(using("markdown", differing), texts) == []


async def test_hostile_markdown_is_drawn_and_stays_shallow(page):
    deepest = """({markdown}, units) => {
        const depth = (node) => 1 + [...node.children].reduce((most, child) => Math.max(most, depth(child)), 0);
        const long = (unit) => unit.repeat(100_000 / unit.length);
        const texts = [...units.map((unit) => `${long(unit)}x`), long("*a ") + long("a* ")];
        return Math.max(...texts.map((text) => depth(markdown(text))));
    }"""
    assert await page.evaluate(using("markdown", deepest), HOSTILE) < 60


async def test_a_diff_is_shortest_and_holds_both_texts(page):
    chance = random.Random(1)
    pairs = [["\n".join(chance.choices("abc", k=chance.randrange(12))) for _ in "ab"] for _ in range(200)]
    huge = ["\n".join(f"{side}{n}" for n in range(2000)) for side in "ab"]
    pairs = [["a\nb\nc\nd", "b\nx\nd\ne"], huge, *pairs]
    diffs = await page.evaluate(using("diff", "({diffLines}, pairs) => pairs.map((pair) => diffLines(...pair))"), pairs)

    assert [line["kind"] for line in diffs[0]] == ["removed", "same", "removed", "added", "same", "added"]
    for pair, diff in zip(pairs, diffs, strict=True):
        assert ["\n".join(line["text"] for line in diff if line["kind"] != no) for no in ("added", "removed")] == pair
