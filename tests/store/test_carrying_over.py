"""What our copy remembers of a correction when Label Studio gives the annotation again."""

from labelthrift.store.revisions import Before
from labelthrift.store.tables import StoredAnnotation

LEAD = 9


def marking(label, end):
    value = {"start": 0, "end": end, "labels": [label]}
    return [{"type": "labels", "from_name": "entities", "to_name": "text", "value": value}]


def read_again(**changes):
    corrected = {"id": 1, "submitted_at": 1, "updated_at": 2, "editor": LEAD}
    corrected["result"] = marking("drug", 7)
    new = StoredAnnotation(**corrected | changes)
    Before({}, [StoredAnnotation(**corrected, uncorrected=marking("drug", 4))]).carry_over_to([new])
    return new


def test_a_save_without_changes_leaves_a_correction_its_editor():
    assert read_again(editor=3, updated_at=5).editor == LEAD


def test_a_bulk_rename_reaches_what_the_author_had_given():
    assert read_again(result=marking("food", 7)).uncorrected == marking("food", 4)
