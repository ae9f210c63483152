"""An MkDocs hook that helps the search to put the section that explains a word first."""

import json
import re
from collections import defaultdict
from pathlib import Path

from bs4 import BeautifulSoup, SoupStrainer
from mkdocs.config.defaults import MkDocsConfig

SCRIPT = Path(__file__).with_name("search.js")
WORKERS = "assets/javascripts/workers"
HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
NAME = re.compile(r"[\w-]+")  # a keyword or a flag, but no example of its use
NAMES_BOOST = 3  # between a text's 1 and a heading's, which is in mkdocs.yml


def on_page_content(html: str, **_: object) -> str:
    """Head the API's lists "Arguments", which is the word of the other pages."""
    return html.replace('"doc-section-title">Parameters:', '"doc-section-title">Arguments:')


def on_post_build(config: MkDocsConfig) -> None:
    """Add the names that tables explain to the index, and search.js to the theme's worker."""
    site = Path(config.site_dir)
    _index_names(site)
    (worker,) = [one for theme in config.theme.dirs for one in Path(theme, WORKERS).glob("*.js")]
    (site / WORKERS / worker.name).write_bytes(worker.read_bytes() + b"\n" + SCRIPT.read_bytes())


def _index_names(site: Path) -> None:
    """Give each section in the index a field with the names that its tables explain."""
    path = site / "search" / "search_index.json"
    index = json.loads(path.read_text(encoding="utf-8"))
    names: dict[str, list[str]] = {}
    for entry in index["docs"]:
        location = entry["location"]
        if "#" not in location:  # the top of a page, which comes before its sections
            names = _names_by_section(site, location)
        if location in names:
            entry["names"] = " ".join(names[location])
    index["config"]["fields"]["names"] = {"boost": NAMES_BOOST}
    path.write_text(json.dumps(index), encoding="utf-8")


def _names_by_section(site: Path, page: str) -> dict[str, list[str]]:
    """Return the names in the first column of a page's tables, each whole and then as words.

    So a name that is one word counts twice, and outweighs that word as a part of a longer name.
    """
    html = (site / page).read_text(encoding="utf-8")
    soup = BeautifulSoup(html, "html.parser", parse_only=SoupStrainer([*HEADINGS, "table"]))
    names = defaultdict(list)
    location = page
    for part in soup.find_all(recursive=False):
        if part.name == "table":
            for code in part.select("tr > :first-child code"):
                if NAME.fullmatch(code.text):
                    names[location] += [code.text, code.text.replace("_", " ")]
        elif part.name != "h1":
            location = f"{page}#{part.get('id')}"
    return names
