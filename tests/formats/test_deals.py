"""Deals as people type and save them."""

import random

import pytest

from krig_env.formats.deals import deal_text, read_deal

PILES = [[14, 13, 10], [2, 3, 4]]
UNICODE = ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32-le"]


def encoded(text, encoding):
    """Encode a text as an editor does, which begins UTF-16 and UTF-32 with a byte-order mark."""
    if encoding.endswith(("-le", "-be")):
        text = "\ufeff" + text
    return text.encode(encoding)


def read(tmp_path, content, players=2):
    """Save `content` as a file, and return the piles that it reads as and the notices."""
    path = tmp_path / "deal.txt"
    notices = []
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


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_every_encoding_reads_alike(encoding, tmp_path):
    text = "Bjørn: “A”\u00a0K 10\r\nÅse: 2 3 4"
    assert read(tmp_path, encoded(text, encoding)) == (PILES, [])


def test_suits_in_utf_8_with_windows_line_ends_are_not_taken_for_utf_16(tmp_path):
    assert read(tmp_path, "K♠, 8♥\r\n5♠, 6♠\r\n") == ([[13, 8], [5, 6]], [])


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", UNICODE)
def test_no_short_deal_with_suits_is_misread(encoding, line_end, tmp_path):
    """The shorter a text is, the more encodings it fits."""
    rng = random.Random(0)
    spellings = dict(enumerate([*"23456789", "10", *"JQKA"], 2))
    for _ in range(25):
        piles = [rng.choices(range(2, 15), k=rng.randint(1, 3)) for _ in range(2)]
        separator = rng.choice([" ", ", ", ";"])
        lines = [
            separator.join(spellings[card] + rng.choice("♠♥♦♣") for card in pile) for pile in piles
        ]
        text = line_end.join(lines) + rng.choice(["", line_end])
        assert read(tmp_path, encoded(text, encoding)) == (piles, []), text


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
        ("3\nA\n10\n2\nK\n3\n4\n5", "counts of cards, they do not match"),
        ("3\nAD\n1OH\n2C\n2\nKS\n3S", "line 3: '1OH' is no card"),
        ("2\n5\n6\n1\n7", 'as "5 6 / 7" .a count before each pile. or as "5 6 / 1 7" .one count'),
        ("2 3 4 5 6", "has 1"),
        ("AT2\nKX3", "line 2: 'KX3' is no card"),
        ("A KQ\n2 3", "line 1: 'KQ' is no card"),
        ("x: : 3S\n10", "line 1: ':' is no card"),
        ("A?K?\n2?", "is no card"),
        ("A ... 2\n3", "line 1: '...' fills the rest"),
        ("", "has 0"),
        (b"\x81\x8d A\n2", "line 1: .* is no card"),
        ("A\n2".encode("utf-16-le"), "is no text in UTF-8"),
        ("2 " * 500_001, "larger than the limit of 1 MB"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_anything_else_gets_the_line_and_the_word(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("source", ["deals/2.txt", "mine", "task", "/2/3", ""])
def test_a_missing_file_is_not_taken_for_piles(source):
    with pytest.raises(FileNotFoundError, match="no file"):
        read_deal(source, 2, print)


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("3\nAD\n10H\n2C\n2\nKS\n3S\n", "a count before each pile"),
        ("3\nA 10 2\n2\nK 3", "a count before each pile"),
        ("3 A 10 2 2 K 3", "a count before each pile"),
        ("3.0,,\r\nA,10,2\r\n2,,\r\nK,3,", "a count before each pile"),
        ("3 2\nA 10 2\nK 3", "all counts first"),
        ("3\n2\nAD\n10H\n2C\nKS\n3S", "all counts first"),
        ("5\nA 10 2\nK 3", "the total first"),
        ("5\n3 14 10 2\n2 13 3", "the total first and a count before each pile"),
        ("AT2\nK3", "cards run together"),
        ("at2/k3", "cards run together"),
        ("Ada: AD10H2C # hers\nBo: K♠3♠", "cards run together"),
        ("3 AT2\n2 K3", "a count before each pile and cards run together"),
        ("3 2\nA102\nK3", "all counts first and cards run together"),
    ],
)
def test_deals_as_exercises_write_them(text, form, tmp_path):
    piles, notices = read(tmp_path, text)
    assert piles == read_deal(text, 2, len) == [[14, 10, 2], [13, 3]]
    assert [notice.partition(" as ")[2] for notice in notices] == [f'"14 10 2 / 13 3" ({form})']


@pytest.mark.parametrize(
    ("text", "players", "piles"),
    [
        ("2\nA K\n2 3", 2, [[14, 13], [2, 3]]),
        ("1\nA\n2\nK\nQ\n1\nJ", 3, [[14], [13, 12], [11]]),
        ("AT2\n23", 2, [[14, 10, 2], [2, 3]]),
        ("23456\n789", 2, [[2, 3, 4, 5, 6], [7, 8, 9]]),
        # These fit the usual form, which always wins.
        ("2\nA K\n2 3", 3, [[2], [14, 13], [2, 3]]),
        ("3 A 10 2\n2 K 3", 2, [[3, 14, 10, 2], [2, 13, 3]]),
        ("23\n45", 2, [[23], [45]]),
        ("AT2\nK 3\n4", 2, [[13, 3], [4]]),
        ("Joker or not ?\nA\n...\n2", 2, [[14], [2]]),
    ],
)
def test_a_later_form_is_tried_only_if_the_earlier_fail(text, players, piles, tmp_path):
    assert read(tmp_path, text, players)[0] == piles


@pytest.mark.parametrize(
    ("text", "piles"),
    [
        ("A A A ... / A ...", [[14, 14, 14, ...], [14, ...]]),
        ("A ? K…\n...", [[14, None, 13, ...], [...]]),
        ("? ? / ?", [[None, None], [None]]),
        (".../...", [[...], [...]]),
        ("JOKER\n2 joker", [[7], [2, 7]]),
        ("65... / joker2", [[6, 5, ...], [7, 2]]),
    ],
)
def test_jokers_and_cards_left_to_chance(text, piles):
    assert read_deal(text, 2, len, ranks=5) == piles
    assert read_deal(deal_text(piles), 2, pytest.fail) == piles


def test_a_file_says_how_many_cards_it_leaves_to_chance(tmp_path):
    _, notices = read(tmp_path, "A ♠ K ♥\n2 3".encode("cp1252", "replace"))
    assert "leaves 2 of its cards (?) to chance" in notices[0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["joker / A", "--ranks", 5, "--jokers", 1], "a joker beats only 2 to 6"),
        (["A K\njoker\n2 3"], "'joker' is a pile too"),
        (["A K\n2 3\n? ?"], "'? ?' is a pile too"),
        (["joker ... / ..."], "--jokers"),
    ],
)
def test_a_joker_or_a_question_mark_is_never_misread(words, cause, refused):
    assert cause in refused("simulate", "--deal", *words)
