"""Tables of text, in a terminal and in a notebook."""

from krig_env.view.table import as_html, as_text


def test_columns_are_flush_left_and_then_flush_right():
    rows = [["", "kind", "score"], ["striker", "a", "91.5%"], ["top", "long one", "9.7%"]]
    assert as_text(rows, left=2).splitlines() == [
        "         kind      score",
        "striker  a         91.5%",
        "top      long one   9.7%",
    ]


def test_a_cell_that_looks_like_a_number_keeps_its_spelling():
    cells = ["007", "1e3", "1.50", "1,000", "nan", "True"]
    assert as_text([[cell, cell] for cell in cells]).split() == sorted(cells * 2, key=cells.index)


def test_a_users_text_stays_text():
    rows = [["", "<i>"], ["<script>alert(1)</script>", "\x1b[2J\nnext"]]
    text = as_text(rows)
    page = as_html("<b>&", rows)
    assert len(text.splitlines()) == 2
    assert "\\x1b[2J\\nnext" in text
    assert "&lt;script&gt;" in page
    assert [tag for tag in ("<i>", "<b>", "<script", "\x1b") if tag in page] == []


def test_a_first_row_with_an_empty_corner_heads_the_columns():
    assert "<thead>" in as_html("", [["", "score"], ["top", "1"]])
    assert "<thead>" not in as_html("", [["rounds", "3"], ["wars", "1"]])


def test_a_table_may_have_no_rows():
    assert as_text([]) == ""
    assert "<p>Nothing</p>" in as_html("Nothing", [])
