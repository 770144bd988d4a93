"""What people gave for some items, in one form for spans and for classes.

An item has one true answer, which is a *column*: a token's BIO tag, or an instance's class. Where
labels are ticked one by one, each label of an instance is an item, with the columns no and yes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from labelthrift.core import bio
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.vectors import Floats
from labelthrift.people.rates import Outcome

Outcomes = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Observations:
    """What people gave, with a row in the arrays for each item of each annotation."""

    places: IntArray  # of the annotation among the submitted ones
    items: IntArray
    given: IntArray  # the column that the annotator chose
    outcomes: Outcomes  # for each column that may be the true one
    labels: IntArray  # for each column, its label's position, or -1 if it stands for nothing

    @classmethod
    def of_tags(
        cls,
        places: IntArray,
        tokens: IntArray,
        tags: IntArray,
        opens: BoolArray,
        offered: BoolArray,
    ) -> "Observations":
        """Observe tokens: look up what each given tag would mean under each true one.

        A span is missed or mislabelled as a whole, so only its first token pays for that.
        """
        # The table's axes are the given tag, whether a given span comes just before, and the truth.
        true = np.arange(1 + 2 * offered.shape[1])
        given = true[:, None, None]
        follows_span = np.array([False, True])[:, None]
        is_none = true == bio.OUTSIDE
        gave_none = given == bio.OUTSIDE
        cases = {
            Outcome.LEFT: gave_none & is_none & ~follows_span,
            Outcome.MISSED: gave_none & bio.begins(true),
            Outcome.KEPT: bio.begins(given) & (true == given),
            Outcome.SWAPPED: bio.begins(given) & bio.begins(true),
            Outcome.INVENTED: bio.begins(given) & is_none,
            Outcome.FORCED: (gave_none & (is_none | ~follows_span))
            | (bio.is_inner(given) & bio.is_inner(true)),
        }
        table = np.select([*cases.values()], [*cases], Outcome.MOVED).astype(np.int8)
        is_after_span = ~opens & (np.roll(tags, 1) != bio.OUTSIDE)
        outcomes = table[tags, is_after_span.astype(np.int64)]
        labels = bio.label_of(true)
        outcomes[(tags == bio.OUTSIDE)[:, None] & ~is_none & ~offered[:, labels]] = Outcome.UNASKED
        return cls(places, tokens, tags, outcomes, labels)

    @classmethod
    def of_classes(
        cls, places: IntArray, instances: IntArray, targets: IntArray, exclusive: bool
    ) -> "Observations":
        """Observe instances, whose `targets` are as in `Examples`."""
        count = targets.shape[1]
        # Each table is indexed by a target: 0 for unknown, 1 for yes, and -1 for no.
        if exclusive:
            by_target = np.array([Outcome.UNASKED, Outcome.KEPT, Outcome.SWAPPED], np.int8)
            return cls(places, instances, targets.argmax(1), by_target[targets], np.arange(count))
        unknown = (Outcome.FORCED, Outcome.UNASKED)
        yes = (Outcome.INVENTED, Outcome.KEPT)
        no = (Outcome.LEFT, Outcome.MISSED)
        outcomes = np.array([unknown, yes, no], np.int8)[targets.ravel()]
        items = (instances[:, None] * count + np.arange(count)).ravel()
        given = (targets.ravel() > 0).astype(np.int64)
        return cls(places.repeat(count), items, given, outcomes, np.array([-1, 0]))

    @cached_property
    def distinct(self) -> IntArray:
        """The items in ascending order. An array "by item" has a row for each of these."""
        return np.unique(self.items)

    @cached_property
    def item_numbers(self) -> IntArray:
        """Each observation's row in an array by item."""
        return self.distinct.searchsorted(self.items)

    def only(self, chosen: BoolArray) -> "Observations":
        """Keep the `chosen` observations."""
        arrays = ("places", "items", "given", "outcomes")
        return replace(self, **{name: getattr(self, name)[chosen] for name in arrays})

    def log_likelihoods(self, rates: FloatArray) -> Floats:
        """Log P(what was given | the true column), with a row for each observation.

        `rates` has a row for each annotation. A wrong label is any of the others alike.
        """
        missed, swapped, invented, moved = rates.T
        count = int(self.labels.max()) + 1
        wrong = missed, swapped / max(count - 1, 1), invented / count, moved
        right = (1 - missed - swapped).clip(min=0.01), 1 - invented
        chances = *wrong, *right, *np.ones((2, len(rates)))  # in the order of `Outcome`
        table: Floats = np.log(np.column_stack(chances), dtype=np.float32)
        return table[self.places[:, None], self.outcomes]

    def by_item(self, values: Floats) -> Floats:
        """Add up the rows of each item's observations."""
        return np.asarray(self._to_items @ values)

    def likeliest_given(self, observed: Floats) -> IntArray:
        """By item: of the columns that somebody chose, the one that is likeliest by `observed`."""
        chosen = np.full(observed.shape, -np.inf)
        chosen[self.item_numbers, self.given] = observed[self.item_numbers, self.given]
        return np.asarray(chosen.argmax(axis=1))

    def counts(self, truth: Floats, annotations: int) -> FloatArray:
        """How often each annotation is expected to have had each outcome. `truth` is by item."""
        cells = (self.places[:, None] * len(Outcome) + self.outcomes).ravel()
        expected = np.bincount(cells, truth[self.item_numbers].ravel(), annotations * len(Outcome))
        return expected.astype(np.float64).reshape(annotations, len(Outcome))

    @cached_property
    def _to_items(self) -> csr_matrix:
        """A matrix that adds up the observations of each item."""
        size = len(self.items)
        entries = np.ones(size, np.float32), (self.item_numbers, np.arange(size))
        return csr_matrix(entries, (len(self.distinct), size))
