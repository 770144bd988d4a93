"""Join the predictions that one version of another model has made for one task.

Scripts often store a prediction for each entity or each tag, and a second run adds more.
"""

from collections import defaultdict
from collections.abc import Container, Iterable

from labelthrift.labelstudio.documents import PLACE_KEYS, Region, Result
from labelthrift.labelstudio.results import regions_of

ID_KEYS = ("id", "from_id", "to_id")


def merged(results: Iterable[object], multi_label: Container[str] = ()) -> Result:
    """One result with the regions of all these, which come oldest first.

    Where two give one tag an answer about the same place, the later one counts. The choices of
    a tag in `multi_label` add up instead.
    """
    by_subject: dict[str, Result] = {}
    ids_by_place: dict[str, object] = {}
    for number, result in enumerate(results):
        later = defaultdict(list)
        for region in _with_distinct_ids(result, number, ids_by_place):
            tag = str(region.get("from_name"))
            # Two regions are about the same thing if their tag, their place and any linked ids
            # agree.
            subject = repr([tag, _place(region), region.get("from_id"), region.get("to_id")])
            match by_subject.get(subject), region:
                case [{"value": {"choices": [*old]}}], {"value": {"choices": [*new]}} if (
                    tag in multi_label and subject not in later
                ):
                    added = [label for label in new if label not in old]
                    region["value"] = region["value"] | {"choices": old + added}
            later[subject].append(region)
        by_subject |= later
    return [region for regions in by_subject.values() for region in regions]


def _with_distinct_ids(result: object, number: int, ids_by_place: dict[str, object]) -> Result:
    """The result's regions, with ids that agree with those of the earlier results.

    The editor takes regions with one id for one span, and each prediction may count from "r1".
    `ids_by_place` has the earlier ids, and gets the new ones.
    """
    regions = regions_of(result)
    places = {str(region["id"]): _place(region) for region in regions if region.get("id")}
    ids = {
        old: ids_by_place.get(place, f"{old}_{number}" if old in ids_by_place.values() else old)
        for old, place in places.items()
    }
    ids_by_place.update(zip(places.values(), ids.values(), strict=True))
    return [
        region | {key: ids.get(str(region[key]), region[key]) for key in ID_KEYS if key in region}
        for region in regions
    ]


def _place(region: Region) -> str:
    """Where a span is. A region about the whole task has only its tag."""
    match region:
        case {"value": {"start": _} as value}:
            return repr([region.get("to_name"), *map(value.get, PLACE_KEYS)])
    return str(region.get("from_name"))
