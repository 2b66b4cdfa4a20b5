"""Seeded details that keep conversations from starting alike."""

import random
from dataclasses import dataclass
from datetime import date, timedelta

from toolwalk.records import jsontext

# Not the clock: the same seed must give the same conversation on any day.
_FIRST_DAY = date(2025, 1, 1)
_DAYS = 730
_FIRST_NAMES = (
    "Aisha Anders Bea Carlos Chen Dara Elena Emeka Farid Grace Hana Ivan Jonas Kavya Leila "
    "Luca Maya Mateo Nadia Noah Olga Omar Priya Rosa Sam Sofia Tariq Uma Wei Yuki Zoe"
)
_LAST_NAMES = (
    "Adler Baptiste Castillo Dubois Eriksen Fischer Gupta Haddad Ito Jensen Kowalski Lopez "
    "Mensah Nguyen Okafor Petrov Quinn Rossi Silva Tanaka Usman Vega Walsh Yilmaz Zhang"
)
_CITIES = (
    "Accra Athens Austin Berlin Bogota Boston Cairo Chicago Delhi Denver Dublin Istanbul Lima "
    "Lisbon London Madrid Manila Melbourne Nairobi Osaka Oslo Paris Prague Seoul Toronto Warsaw"
)
_MANNERS = (
    "brisk and to the point",
    "friendly and a little chatty",
    "formal and precise",
    "casual, with short sentences",
    "new to the subject and unsure of its terms",
    "an expert who uses the trade's words",
    "pressed for time",
    "careful, and asks to be sure",
)


@dataclass(frozen=True, slots=True)
class Backdrop:
    name: str
    city: str
    manner: str
    today: date


def backdrop_for(seed: int, index: int) -> Backdrop:
    rng = random.Random(jsontext.seed_from(seed, "backdrop", index))
    return Backdrop(
        name=f"{rng.choice(_FIRST_NAMES.split())} {rng.choice(_LAST_NAMES.split())}",
        city=rng.choice(_CITIES.split()),
        manner=rng.choice(_MANNERS),
        today=_FIRST_DAY + timedelta(rng.randrange(_DAYS)),
    )
