import random
import sqlite3

import pytest

from rollout_dashboard.renderer.dashboard_lib.index import packing


@pytest.mark.parametrize("has_library", [True, False])
def test_packing_round_trips_and_notices_damage(monkeypatch, has_library):
    if not has_library:
        monkeypatch.setattr(packing, "_zstd", lambda: None)
    for data in b"[]", b"a\0b" * 100_000, random.Random(0).randbytes(300_000):
        packed = packing.compress(data)
        assert packing.decompress(packed) == data
        with pytest.raises(sqlite3.DatabaseError, match="malformed"):
            packing.decompress(packed[:-3])
