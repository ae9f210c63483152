"""An MkDocs hook that marks what style.css needs to keep a table legible on a phone."""

import re

from bs4 import BeautifulSoup, Tag

LONGEST_LABEL = 7  # words; a cell with more is prose, and needs a column of some width
MARK_IN_A_WORD = re.compile(r"[^\w\s]\S")
FLAG = re.compile(r"<code>(--[\w-]+)</code>")
TABLE = re.compile(r"<table.*?</table>", re.DOTALL)


def on_page_content(html: str, **_: object) -> str:
    """Mark the cells of prose in a page's tables, and the words and flags that must not break."""
    html = FLAG.sub(r'<code class="whole">\1</code>', html)
    return TABLE.sub(lambda table: _marked(table[0]), html)


def _marked(table: str) -> str:
    soup = BeautifulSoup(table, "html.parser")
    for cell in soup.select("td, th"):
        if len(cell.get_text().split()) > LONGEST_LABEL:
            cell["class"] = [*cell.get_attribute_list("class"), "prose"]
        _keep_words_whole(soup, cell)
    return str(soup)


def _keep_words_whole(soup: BeautifulSoup, cell: Tag) -> None:
    """Mark each word in which a browser might break a line, such as `--max-rounds` or `a[b][c]`."""
    for text in cell.find_all(string=MARK_IN_A_WORD):
        parts: list[Tag | str] = []
        for word in re.split(r"(\s+)", text):
            if MARK_IN_A_WORD.search(word):
                parts.append(soup.new_tag("span", attrs={"class": "whole"}, string=word))
            else:
                parts.append(word)
        text.replace_with(*parts)
