"""Hashes that are the same in every process and on every machine."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

HashArray = NDArray[np.uint64]


def text_hash(text: str) -> int:
    """Hash a text to 63 bits, so that the hash fits a signed database integer."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1


def fingerprint(*parts: object) -> str:
    """Hash some inputs, to tell later whether they have changed.

    Each part is bytes, or has a complete and stable repr.
    """
    digest = blake2b(digest_size=12)
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()


def salted(values: NDArray[np.integer], salt: str) -> HashArray:
    """Hash each value with the SplitMix64 finaliser. Each salt gives unrelated hashes."""
    mixed: HashArray = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed += np.uint64(text_hash(salt))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def drawn_by_weight(
    ids: NDArray[np.integer], weights: NDArray[np.float64], salt: str
) -> NDArray[np.intp]:
    """Order the places of these ids as a draw without replacement would, with chances by weight.

    Each id waits an exponential time at its own rate, so the order changes little as ids are added.
    """
    # wait = -log(1 - u), where u is uniform. The 1.001 keeps u below 1, and so the wait finite.
    waits = -np.log1p(-(salted(ids, salt) / 2.0**64 / 1.001))
    return (waits / weights).argsort()


def lots(task_ids: NDArray[np.int64], seed: int) -> HashArray:
    """The controls' random order. A place depends on the seed and the id alone, so it stays."""
    return salted(task_ids, f"controls {seed}")
