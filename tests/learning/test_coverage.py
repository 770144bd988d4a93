import numpy as np
import pytest

from labelthrift.corpus.tokens import Tokenizer
from labelthrift.corpus.values import Job, Task
from labelthrift.demo.sentences import Sentence
from labelthrift.learning.spans import word_doubts
from labelthrift.pool import Pool
from tests.support.team import Team, pool_of


def test_doubts_are_gathered_by_lower_cased_word():
    texts = ["Pain pain gone", "pain", "gone gone", "PAIN pain"]
    pool = Pool.build([Task(*each) for each in enumerate(texts)], Tokenizer())
    entropy = np.array([0.1, 0.5, 0.2, 0.3, 9, 9, 7, 7])
    doubts = word_doubts(pool, entropy, np.array([0, 1]), np.array([2]), np.array([3]))
    columns = pool.words.of_token[[0, 2]]  # pain, gone
    assert doubts.entropy[:, columns].toarray().tolist() == [[0.5, 0.2], [0.3, 0]]
    assert doubts.mass[columns] == pytest.approx([0.9, 0.2])
    assert doubts.labelled[columns].tolist() == [0, 2]
    assert doubts.in_hand[columns].tolist() == [1, 0]


def test_with_a_round_per_annotation_copies_and_tiny_lines_do_not_fill_the_queue(sentences):
    repeated = ["Zorblax Quinthal worsened", ".", "Page 3"]
    mixed = [*sentences[:400], *(Sentence(text, ()) for text in repeated * 100)]
    team = Team(pool_of(mixed, Job.SPANS), mixed, labelled=20, strategy="coverage", control_share=0)
    served = [mixed[task].text for task in team.work(25, per_round=1)]
    assert repeated[0] in served  # a hundred doubtful copies are worth a label
    assert sum(text in repeated for text in served) <= 6
