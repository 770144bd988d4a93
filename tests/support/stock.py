"""Generated notes about deliveries, with answers for any question, as the editor saves them."""

import random
from dataclasses import dataclass

THINGS = "hammer", "kettle", "ladder", "bucket", "lantern", "shovel"
PLACES = "Southgate", "Northfield", "Eastwick", "Westmoor", "Lakeside"
VERDICTS = {"good": "works well", "bad": "is broken", "plain": "is in stock"}


@dataclass(frozen=True)
class Note:
    thing: str
    place: str
    verdict: str
    is_sent: bool  # to the place, or else it came from there
    day: int

    @property
    def text(self):
        way = f"Send to {self.place} the {self.thing}, which" if self.is_sent else None
        start = way or f"The {self.thing} from {self.place}"
        return f"{start} {VERDICTS[self.verdict]} on day {self.day}."

    def span(self, quote, label, tag="ner", text=None):
        start = (text or self.text).index(quote)
        value = {"start": start, "end": start + len(quote), "text": quote, "labels": [label]}
        return {"id": f"{label}{start}", "from_name": tag, "to_name": "t", "value": value}

    @property
    def spans(self):
        return [self.span(self.thing, "THING"), self.span(self.place, "PLACE")]


def notes(count):
    chance = random.Random(0)
    pools = THINGS, PLACES, list(VERDICTS), (False, True)
    return [Note(*map(chance.choice, pools), day) for day in range(count)]


def answer(tag, **value):
    return {"from_name": tag, "to_name": "t", "value": value}
