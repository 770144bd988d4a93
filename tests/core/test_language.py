import pytest

from labelthrift.core.language import detect_language, sample_of

DUTCH = "De trein naar het noorden had vanochtend een half uur vertraging."
ENGLISH = "The train to the north was half an hour late this morning."


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        ([DUTCH] * 9 + [ENGLISH], "nl"),
        ([DUTCH, ENGLISH], "xx"),
        (["今天早上去北方的火车晚点了半个小时。"], "zh"),
        (["ລົດໄຟໄປທາງເໜືອມາຊ້າເຄິ່ງຊົ່ວໂມງໃນຕອນເຊົ້ານີ້"], "xx"),
        (["北へ行く電車は今朝、三十分遅れました。"], "ja"),
        (["12345", "?", ""], "en"),
    ],
    ids=["mostly one", "mixed", "Chinese", "Lao, which spaCy lacks", "Japanese", "nothing to tell"],
)
def test_the_language_is_found_from_the_texts(texts, language):
    assert detect_language(texts) == language


def test_the_sample_reaches_the_end_of_a_project():
    sample = sample_of(range(10_000))
    assert len(sample) <= 200
    assert sample[-1] > 9900
