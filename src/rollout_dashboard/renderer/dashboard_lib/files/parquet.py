"""Parquet, through pyarrow when it can be imported."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .record import POSITION_STRIDE, Record, Unreadable
from .streams import open_stored


def read_parquet(path: Path) -> Iterator[Record]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise Unreadable("Parquet needs pyarrow. Run: python -m pip install pyarrow") from None
    with open_stored(path) as stream:
        stream.seek(-4, 2)
        if stream.read() != b"PAR1":
            raise EOFError
        table = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        batches = table.iter_batches(batch_size=128, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        for number, row in enumerate(rows):
            yield Record(row, number * POSITION_STRIDE)
