"""The manual's site in a real browser, and the examples of the Python API.

KRIG_SCREENSHOTS names a folder for pictures of the site.
"""

import ast
import doctest
import functools
import os
import re
import subprocess
import sys
import threading
from dataclasses import fields
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from gymnasium.vector import AutoresetMode
from helpers import ROOT
from test_page import DESKTOP, PHONE, browser  # noqa: F401 (browser is a fixture)

import krig_env

WIDE = DESKTOP | {"width": 1400}


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    subprocess.run(build, cwd=ROOT, check=True)  # it runs the lab, unless `make lab` has
    return folder


@pytest.fixture(scope="module")
def address(site):
    handler = functools.partial(QuietHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def visit(browser, address, request):  # noqa: F811
    """Opens a page. The test fails at an error, a missing file or a call to another host."""
    faults = []
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.route(lambda url: not url.startswith(address), functools.partial(refuse, faults))
    context.on("response", lambda response: response.status < 400 or faults.append(response.url))
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))

    def open_it(name, screen=WIDE):
        page.set_viewport_size(screen)
        page.goto(address + name)
        return page

    yield open_it
    if folder := os.environ.get("KRIG_SCREENSHOTS"):
        name = re.sub(r"\W+", "_", request.node.name)
        page.screenshot(path=f"{folder}/{name}.png")
    context.close()
    assert faults == []


def refuse(faults, route):
    faults.append(route.request.url)
    route.abort()


# The Python API


def docstring_examples():
    """Return the doctests of each docstring that has some, by its file and name."""
    found = {}
    for path in sorted(ROOT.glob("krig_env/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                name = f"{path.relative_to(ROOT).as_posix()}:{getattr(node, 'name', '')}"
                text = ast.get_docstring(node) or ""
                test = doctest.DocTestParser().get_doctest(text, {}, name, str(path), 0)
                if test.examples:
                    found[name] = test
    return found


EXAMPLES = docstring_examples()
PRINTING = [name for name, test in EXAMPLES.items() if any(one.want for one in test.examples)]


def test_every_example_of_the_api_is_a_code_block(visit):
    page = visit("api.html")
    blocks = page.locator("article .highlight:has(.gp)")
    assert blocks.count() >= 25
    assert blocks.locator("button[data-clipboard-target]").count() == blocks.count()
    assert page.locator("article blockquote").count() == 0

    prompts_in_blocks = "".join(blocks.all_inner_texts()).count(">>>")
    assert page.inner_text("article").count(">>>") == prompts_in_blocks


def test_a_copied_example_is_a_script(visit):
    page = visit("api.html")
    block = page.locator(".highlight:has(.go)", has_text="deck_size")
    block.locator("button[data-clipboard-target]").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.strip() == "krig_env.Rules(face_down=3, jokers=2).deck_size"

    block = page.locator(".highlight:has(.gp)", has_text="@krig_env.simple_policy")
    block.locator("button[data-clipboard-target]").click()
    names = {"krig_env": krig_env}
    exec(page.evaluate("navigator.clipboard.readText()"), names)
    assert callable(names["mine"])


@pytest.mark.parametrize("name", PRINTING)
def test_an_example_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = EXAMPLES[name]
    test.globs = {"krig_env": krig_env}
    report = []
    assert doctest.DocTestRunner().run(test, out=report.append).failed == 0, "".join(report)


def test_no_example_prints_what_it_does_not_show():
    """Such an example would not be among those that run."""
    printing = [
        (name, one.source)
        for name, test in EXAMPLES.items()
        for one in test.examples
        if not one.want and prints(ast.parse(one.source).body[0])
    ]
    assert printing == []


def prints(statement):
    """Return whether a statement calls `print`, or is a value that is no call's."""
    if not isinstance(statement, ast.Expr):
        return False
    is_call = isinstance(statement.value, ast.Call)
    return not is_call or ast.unparse(statement.value.func) == "print"


def test_the_defaults_of_a_training_are_values(visit):
    page = visit("api.html#krig_env.TrainConfig")
    entry = page.locator(".doc-class:has(> [id='krig_env.TrainConfig'])")
    text = entry.inner_text()
    assert not re.search(r"option\(|Between|ByMode", text)

    usual = krig_env.TrainConfig()
    for field in fields(usual):
        shown = re.search(rf"^{field.name} \(.*?default:\s+(.*?)\s*\)\s+\N{{EN DASH}}", text, re.M)
        assert eval(shown[1], {"Rules": krig_env.Rules}) == getattr(usual, field.name)

    steps = entry.locator("tr", has=page.get_by_text("steps", exact=True)).locator("td")
    in_self_play = krig_env.TrainConfig(opponent="self").steps
    assert [int(cell) for cell in steps.all_inner_texts()[1:3]] == [usual.steps, in_self_play]


def test_no_default_is_the_name_of_a_constant(visit):
    defaults = re.findall(r"default:\s+(\S+)", visit("api.html").inner_text("article"))
    assert len(defaults) > 100
    capitals = {default for default in defaults if re.fullmatch(r"[A-Z_]{3,}", default)}
    assert capitals <= set(AutoresetMode.__members__)  # an enum's members are values


# The lab


def test_the_lab_is_a_page_in_the_menu_with_its_outputs(visit):
    page = visit("index.html")
    assert page.locator("article a", has_text="The lab").get_attribute("href") == "lab.html"
    page.locator(".md-sidebar--primary").get_by_role("link", name="The lab").click()
    page.wait_for_url("**/lab.html")

    assert page.locator("article h2").count() == 8
    assert page.locator(".output table").count() >= 5
    widths = page.locator(".output img").evaluate_all("all => all.map((one) => one.naturalWidth)")
    assert len(widths) >= 4
    assert min(widths) > 0
    assert "wins: yours" in "".join(page.locator(".output").all_inner_texts())
    assert "KRIG_QUIET" not in page.inner_text("article")


def test_the_labs_page_gives_the_notebook(visit):
    page = visit("lab.html")
    with page.expect_download() as download:
        page.get_by_role("link", name="download the notebook").click()
    assert download.value.suggested_filename == "lab.ipynb"
    assert download.value.path().read_bytes() == (ROOT / "docs/lab.ipynb").read_bytes()


# The search

# A reader's words, and the sections that answer them. A page's own name stands for all of it.
SEARCHES = {
    "info": ["environments.html#steps"],
    "how to stack frames": ["evaluation.html#an-agent-in-its-own-env", "networks.html#wrappers"],
    "evaluate arguments": ["api.html#krig_env.evaluate"],
    "action mask": ["environments.html#steps"],
    "max_rounds": ["rules.html"],
    '"shaped reward"': ["environments.html#rewards", "environments.html#keywords"],
    "lab": ["lab.html"],
    "Q-learning": ["lab.html#4-learn-a-table"],
    "how to resume a training": ["training.html#stopping-and-resuming"],
    "seed": ["rules.html#seeds", "environments.html#seeds"],
    "tourna": ["contests.html"],
}


def first_results(page, words):
    """Return the first three results. Each is a page, or a section that is shown under its page."""
    page.click(".md-search__input")
    page.wait_for_selector(".md-search-result__meta:has-text('Type to start')")
    page.keyboard.insert_text(words)
    page.keyboard.press("End")  # the theme searches when a key goes up
    page.wait_for_selector(".md-search-result__link")
    results = page.locator(".md-search-result__item").all()[:3]
    links = [result.locator("> .md-search-result__link").last for result in results]
    return [link.evaluate("one => one.pathname.slice(1) + one.hash") for link in links]


@pytest.mark.parametrize("words", SEARCHES)
def test_a_search_has_the_right_section_among_its_first_three(visit, words):
    found = first_results(visit("index.html"), words)
    pages = [link.partition("#")[0] for link in found]
    assert {*found, *pages} & set(SEARCHES[words]), found


# On a phone

FAULTS_OF_A_PAGE = r"""() => {
  const faults = [];
  const lines = (range) => new Set([...range.getClientRects()].map((box) => box.bottom)).size;
  for (const cell of document.querySelectorAll("article :is(td, th)")) {
    const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      for (const word of walker.currentNode.data.matchAll(/\S+/g)) {
        const range = new Range();
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        if (lines(range) > 1) faults.push(`${word[0]} is broken`);
      }
    }
    const isSentence = cell.innerText.split(/\s+/).length >= 10;
    if (isSentence && cell.clientWidth < 160) faults.push(`${cell.innerText} is squeezed`);
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  return faults;
}"""


def test_on_a_phone_no_page_is_too_wide_and_its_tables_keep_their_words_whole(visit, site):
    names = [path.relative_to(site).as_posix() for path in site.rglob("*.html")]
    names.remove("404.html")
    assert "environments.html" in names
    faults = {name: visit(name, PHONE).evaluate(FAULTS_OF_A_PAGE) for name in names}
    assert {name: found for name, found in faults.items() if found} == {}
