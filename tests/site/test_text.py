"""Whatever people write reaches the page as that text."""

import random
from importlib import resources

import markdown as python_markdown
import pytest
import yaml
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from guidegen import markup
from guidegen.site.prose import prose

PIECES = [
    *"ab1 \t\n\n`*_[](){}|\\#<>&\"'!~-+=:.$é\x85\xa0\u2028\ufeff",
    *[
        "```",
        "~~~",
        "    ",
        "</div>",
        "<div>",
        "<script>",
        "</code>",
        "<!--",
        "-->",
        "&amp;",
        "&#10;",
        "!!! note",
    ],
    *[
        "{: .x}",
        "[a]: b",
        "--8<--",
        "\n\n",
        "> ",
        "1. ",
        "<?",
        "<![CDATA[",
        "](javascript:x)",
        "https://a.b/",
    ],
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join)
EXTENSIONS = yaml.safe_load((resources.files("guidegen.site") / "static/settings.yml").read_bytes())[
    "markdown_extensions"
]
CONVERTER = python_markdown.Markdown(extensions=list(EXTENSIONS), extension_configs=EXTENSIONS)


def built(source):
    """The page's element that `source` was put into. It must end where it did, and nowhere else."""
    page = f'<div id="in" markdown="1">\n\n{source}\n\n</div>\n\n<p id="after">After</p>'
    soup = BeautifulSoup(CONVERTER.reset().convert(page), "html.parser", preserve_whitespace_tags={"div"})
    assert [element["id"] for element in soup.find_all(recursive=False)] == ["in", "after"]
    return soup.div


@settings(max_examples=300)
@given(TEXTS, st.sampled_from(["bash", "text", "python"]))
def test_a_block_of_code_reaches_the_page_unchanged(text, language):
    assert built(markup.block(text, language)).code.get_text() == text + "\n"


@settings(max_examples=200)
@given(TEXTS.filter(str.strip))
def test_words_stay_words_in_a_paragraph_a_heading_a_link_and_a_cell(text):
    words, code = markup.text(text), markup.span(text)
    element = built(
        f"{markup.line(text)}\n\n## {words}\n\n| [{words}](a) | {code} |\n| --- | --- |\n| a | b |"
    )
    element.select_one(".headerlink").extract()
    for each in (element.p, element.h2, element.th.a):
        assert each.get_text().split() == text.split()
        assert not each.find()
    assert element.code.get_text() == text


@settings(max_examples=300)
@given(TEXTS)
def test_prose_makes_only_harmless_elements(text):
    harmless = "p a em strong code pre span div ul ol li blockquote br hr h4 h5 h6 table thead tbody tr th td"
    for element in built(prose(text)).find_all():
        assert element.name in [*harmless.split(), "img", "del"]
        assert set(element.attrs) <= {"href", "class", "id", "title", "src", "alt"}
        assert not element.get("href", "").startswith("javascript:")


def test_prose_keeps_its_meaning():
    element = built(
        prose(
            "Use **one** `a|<b>` *call*, [see](x.md#y)\nit.\n\n1. First\n   - Inner\n2. Second\n\n"
            "| A |\n| - |\n| 1 |\n\n```bash\necho hi\n```\n\n> Quoted",
            base="recipes/",
        )
    )
    assert element.p.decode_contents() == (
        'Use <strong>one</strong> <code>a|&lt;b&gt;</code> <em>call</em>, <a href="recipes/x.md#y">see</a>'
        " it."
    )
    assert len(element.select("ol > li")) == 2
    found = [element.select_one(css).get_text().strip() for css in ("ol ul li", "td", "pre", "blockquote")]
    assert found == ["Inner", "1", "echo hi", "Quoted"]


@pytest.mark.parametrize(
    ("source", "selector", "words"),
    [
        ('!!! warning "Mind *it*"\n    Two `GB`.', ".admonition.warning > .admonition-title em", "it"),
        ("1. One\n\n    !!! tip\n        Inner\n2. Two", "li .admonition.tip p + p", "Inner"),
        ('??? note "More"\n    Folded', "details > summary", "More"),
        (
            "<details>\n<summary>More</summary>\n\n**Folded**\n\n</details>\n\nAfter",
            "details strong",
            "Folded",
        ),
        ('=== "A"\n\n    ```sh\n    a\n    ```\n\n=== "B"\n\n    b', ".tabbed-labels", "AB"),
        ("> [!CAUTION]\n> Hot.\n>\n> Very.", ".admonition.danger", "Caution\nHot.\nVery."),
        ('![A *b*](a.svg){ width="30" }', "img[src='a.svg'][width='30']", ""),
        ('<img src="a.svg" alt="A" onerror="x">', "img[src='a.svg']:not([onerror])", ""),
        ("A <!-- one --> B\n\n<!-- two\n\nthree -->", "#in", "A  B"),
        ("- Do:\n\n  ```python\n  if a:\n      b\n\n  c\n  ```", "li pre", "if a:\n    b\n\nc"),
        ("> ```\n> a\n>   b\n> ```", "blockquote pre", "a\n  b"),
        ('```c++ title="a b.cc"\nreturn a;\n```', ".filename", "a b.cc"),
        ('```make title="Makefile"\na:\n\tb\n```', ".filename", "Makefile"),
        ("Press <kbd>Ctrl</kbd> for <your-token> <b>", "p:has(kbd)", "Press Ctrl for <your-token> <b>"),
        ("- [x] ~~Done~~", ".task-list-item del", "Done"),
        ("## Title { #own }", "h4#own", "Title¶"),
    ],
)
def test_an_authors_markdown_comes_out_as_written(source, selector, words):
    assert built(prose(source)).parent.select_one(selector).get_text().strip() == words


@pytest.mark.parametrize(
    "source", ["```\nrm a\n```", "    rm a", "!!! note\n\n    - ```sh\n      rm a\n      ```"]
)
def test_code_in_a_steps_text_is_marked_as_not_run(source):
    mark = built(prose(source, unrun=True)).select_one(".gg-unrun")
    assert "not run" in mark.get_text() and mark.find_next("code").get_text() == "rm a\n"


@pytest.mark.parametrize("builder", ["mkdocs", "zensical"])
def test_any_step_reaches_the_built_site_unchanged(lab, build, builder):
    dice = random.Random(5)
    texts = [f"x{''.join(dice.choices(PIECES, k=dice.randint(1, 12)))}" for _ in range(150)]
    texts = [text for text in texts if "{{" not in text and "{#" not in text]
    lab.recipe(*({"run": text, "title": text, "text": text.replace("]", "")} for text in texts))
    lab.cli("render")
    site = build(lab.root, builder)
    assert site.shown(site.sections("demo")["demo"]) == [text.strip("\n") for text in texts]


@pytest.mark.parametrize("builder", ["guide", "zensical_guide"])
def test_a_hostile_title_and_answer_stay_text(builder, request):
    guide = request.getfixturevalue(builder)
    title = next(plan.title for plan in guide.plans if plan.recipe == "hostile")
    page = guide.page("recipes/hostile")
    assert page.h1.get_text().removesuffix("¶") == title
    assert page.find_previous("title").get_text() == f"{title} - Guide"
    assert page.select_one("[data-step=answer] h3").get_text().removesuffix("¶") == title
    assert "<script>window.broken = 1</script> {{ 7 * 7 }} | `x`" in page.select_one(".gg-output").get_text()
    for path in guide.site.rglob("*.html"):
        soup = BeautifulSoup(path.read_bytes(), "html.parser")
        assert not soup.select("[onerror], [onfocus], [href^=javascript]"), path
        assert not [script for script in soup("script") if "window.broken" in script.get_text()], path
