"""Hashes that are the same in every process and on every machine."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

HashArray = NDArray[np.uint64]


def text_hash(text: str) -> int:
    """63 bits, so that it fits a signed database integer."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1


def fingerprint(*parts: object) -> str:
    """Tells whether inputs have changed. Each part is bytes or has a complete, stable repr."""
    digest = blake2b(digest_size=12)
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()


def salted(values: NDArray[np.integer], salt: str) -> HashArray:
    """An unrelated hash of every value for each salt (the SplitMix64 finaliser)."""
    mixed: HashArray = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed += np.uint64(text_hash(salt))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))
