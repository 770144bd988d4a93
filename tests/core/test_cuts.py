import pytest

from labelthrift.core.cuts import Cuts
from labelthrift.core.found_cuts import find_cuts
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Span

CITIES = ("חיפה", "ירושלים", "אילת", "נתניה", "אשדוד", "חולון")


def words(text, tokenizer):
    return [token.text for sentence in next(tokenizer.split([text])) for token in sentence]


def marking(text, *quotes):
    return text, [Span(text.index(it), text.index(it) + len(it), "thing") for it in quotes]


@pytest.mark.parametrize(
    ("language", "marked", "text", "expected"),
    [
        (
            "en",
            [marking(f"FAN_West_U{number}", "FAN", "West") for number in range(4)],
            "PUMP_East_U31",
            ["PUMP", "_", "East", "_", "U", "31"],
        ),
        ("he", [marking(f"גרנו ב{it} שנה", it) for it in CITIES], "בטבריה", ["ב", "טבריה"]),
        (
            "xx",
            [marking(f"{it}에서 왔다", it) for it in ("서울", "부산", "인천", "대구")],
            "광주에서",
            ["광주", "에서"],
        ),
    ],
)
def test_words_are_cut_where_annotators_cut_them(language, marked, text, expected):
    cuts = find_cuts(marked, Tokenizer(language))
    assert words(text, Tokenizer(language, cuts=cuts)) == expected


def test_slips_of_the_mouse_cut_nothing():
    slips = [marking("They sell pumps here", "pump")] * 4
    whole = [marking("They sell valves here", "valves ")] * 30
    assert find_cuts(slips + whole, Tokenizer()) == Cuts()


def test_a_script_without_spaces_is_cut_into_letters_and_other_words_stay_whole():
    tokenizer = Tokenizer("xx", cuts=Cuts(unspaced=True))
    assert words("東京のiPhone shop", tokenizer) == ["東", "京", "の", "iPhone", "shop"]


@pytest.mark.parametrize("text", ["=" * 4000, "東京に行く。" * 20_000, "a" + " " * 5000 + "b"])
def test_no_text_is_too_long_or_too_odd_to_tokenise(text):
    (sentences,) = Tokenizer("xx", cuts=Cuts(unspaced=True)).split([text])
    tokens = [token for sentence in sentences for token in sentence]
    assert "".join(token.text for token in tokens) == "".join(text.split())
    assert all(text.startswith(token.text, token.start) for token in tokens)
