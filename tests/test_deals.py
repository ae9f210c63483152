"""Deals as people type and save them."""

import pytest

from krig_env.formats.deals import read_deal

PILES = [[14, 13, 10], [2, 3, 4]]


def read(tmp_path, content, players=2):
    path, notices = tmp_path / "deal.txt", []
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_deal(str(path), players, notices.append), notices


@pytest.mark.parametrize(
    "text",
    [
        "A K 10 / 2 3 4",
        "a k t/2 3 4/",
        "ace,King,ten / two;3;4.0",
        "14 13 10\n2 3 4",
        "AS KD 10h\r\n2c 3C 4s\r\n",
        "A♠ K♥\ufe0f T♦\r♣2 3 ♣ 4♣",
        "A\u00a0K\u202f10\n2\t3\t4\t\t",
        "[[14, 13, 10], [2, 3, 4]]",
        '[\n ["A", "K", "10"],\n (‘2’, “3”, \'4\'),\n]',
        "Player #1: A K 10 #OBS! the good ones\n\n,,,\n# 5 6 7\nSeat 1: 2, 3, 4,",
        "Åse: A K 10 / 2: 2 3 4",
        "\ufeff  A K 10;;\n 02 03 04 ;",
    ],
)
def test_every_form_reads_alike_in_a_file_and_inline(text, tmp_path):
    assert read(tmp_path, text) == (PILES, [])
    assert read_deal(text, 2, pytest.fail) == PILES


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_encoding_reads_alike(encoding, tmp_path):
    assert read(tmp_path, "Bjørn: “A”\u00a0K 10\r\nÅse: 2 3 4".encode(encoding)) == (PILES, [])


def test_a_title_is_skipped_with_a_notice(tmp_path):
    piles, notices = read(tmp_path, "My best deal of 2026\nA K 10\n2 3 4")
    assert piles == PILES
    assert ["line 1: skipped 'My best deal of 2026'" in notice for notice in notices] == [True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("A K\n2 banana", "line 2: 'banana' is no card"),
        ("A K\nbanana", "line 2: 'banana' is no card"),
        ("Deal 3\nA K\n2 3", "line 1: 'Deal' is no card"),
        ("A,#N/A,K\n2", "line 1: '#N/A' is no card"),
        ("A\n2,#DIV/0!,3", "line 2: '#DIV/0!' is no card"),
        ("Deal: 1\nA K\nJ0 Q0", "line 3: 'J0' is no card"),
        ("A 0\n2", "line 1: '0' is no card"),
        ("A\n\n128", "line 3: '128' is no card"),
        ("A\n2 -3", "line 2: '-3' is no card"),
        ("A\n2.5 3", "line 2: '2.5' is no card"),
        ("A K: 10\n2", "line 1: the label 'A K'"),
        ("A / / 2", "line 1: a pile has 1 to 416 cards"),
        ("A\nK\nQ", "each of 2 players.*has 3"),
        ("", "has 0"),
        (b"\x81\x8d A\n2", "not text"),
        ("2 " * 500_001, "larger than the limit of 1 MB"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_anything_else_gets_the_line_and_the_word(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("source", ["deals/2.txt", "mine", "/2/3", ""])
def test_a_missing_file_is_not_taken_for_piles(source):
    with pytest.raises(FileNotFoundError, match="no file"):
        read_deal(source, 2, print)
