"""Writes tables in every way that pyarrow can, and prints the values in each file as JSON.

    pyarrow_cases.py FOLDER [OTHER.parquet ...]

The output maps a file to its columns, and a column to its rows as text.
"""
import datetime
import decimal
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 1500
random = np.random.default_rng(1)
small = random.integers(0, 100, ROWS)
large = random.integers(-2**62, 2**62, ROWS)
gaps = random.random(ROWS) < 0.2
words = pa.array([f"w{n}" * (1 + n % 7) for n in small], mask=gaps)
lists = [None if n % 9 == 0 else [None if n % 5 == i == 1 else int(n) + i for i in range(n % 4)] for n in small]
moments = pa.array(small * 86_400_000 + 250, pa.timestamp("ms"), mask=gaps)
prices = [decimal.Decimal(int(n) - 50) / 4 for n in small]
uuids = pa.array([large[i].tobytes() * 2 for i in range(ROWS)], pa.uuid())

COLUMNS = {
    "i16": pa.array(small - 50, pa.int16()),
    "i32": pa.array(large >> 32, pa.int32(), mask=gaps),
    "i64": pa.array(large),
    "u32": pa.array((large >> 8) % 2**32, pa.uint32()),
    "f32": pa.array(random.random(ROWS, np.float32), mask=gaps),
    "f64": pa.array(random.normal(size=ROWS)),
    "flag": pa.array(small % 3 == 0, mask=gaps),
    "text": words,
    "view": words.cast(pa.string_view()),
    "category": words.dictionary_encode(),
    "uuid": uuids,
    "uuids": pa.ListArray.from_arrays(np.arange(ROWS + 1), uuids),
    "price": pa.array(prices, pa.decimal128(8, 2)),
    "wide": pa.array(prices, pa.decimal256(50, 2)),
    "moment": moments,
    "zoned": moments.cast(pa.timestamp("us", "Asia/Tokyo")),
    "day": pa.array(small.astype(np.int32) - 50, pa.date32()),
    "nothing": pa.nulls(ROWS),
    "list": pa.array(lists, pa.list_(pa.int64())),
    "long": pa.array(lists, pa.large_list(pa.int32())),
    "pair": pa.array([[n, n + 1] for n in small], pa.list_(pa.float32(), 2)),
    "edge": pa.StructArray.from_arrays([pa.array(small), words], ["src", "dst"], mask=pa.array(small % 11 == 0)),
}


def write_parquet(folder: Path) -> None:
    numbers = ["i32", "i64", "u32"]
    codecs = ("none", "snappy", "gzip", "brotli", "lz4", "zstd")
    cases: dict[str, dict[str, Any]] = {codec: {"compression": codec} for codec in codecs}
    cases |= {
        "old": {"version": "1.0", "use_compliant_nested_type": False, "use_deprecated_int96_timestamps": True},
        "pages-v2": {"data_page_version": "2.0", "write_page_checksum": True, "write_page_index": True},
        "integer-decimals": {"store_decimal_as_integer": True},
        "dictionary-overflows": {"dictionary_pagesize_limit": 64},
    }
    for name, encodings in {
        "plain": {},
        "delta": dict.fromkeys(numbers, "DELTA_BINARY_PACKED")
        | {"text": "DELTA_BYTE_ARRAY", "view": "DELTA_LENGTH_BYTE_ARRAY", "flag": "RLE"},
        "split": dict.fromkeys([*numbers, "f32", "f64", "price"], "BYTE_STREAM_SPLIT"),
    }.items():
        for pages in "12":
            cases[name + pages] = {"use_dictionary": False, "column_encoding": encodings, "data_page_version": pages + ".0"}
    table = pa.table(COLUMNS)
    for name, options in cases.items():
        pq.write_table(table, folder / f"{name}.parquet", 700, data_page_size=256, write_batch_size=100, **options)
    with pq.ParquetWriter(folder / "empty-groups.parquet", table.schema) as writer:
        for rows in (0, 5, 0, 7, 0):
            writer.write_table(table[:rows])


def write_arrow(folder: Path) -> None:
    table = pa.table(COLUMNS)
    batches = [pa.record_batch({"category": pa.array(list(text)).dictionary_encode()}) for text in ("aba", "abcc", "abcde")]
    for extension, start in {"arrow": pa.ipc.new_file, "arrows": pa.ipc.new_stream}.items():
        for codec in (None, "lz4", "zstd"):
            options = pa.ipc.IpcWriteOptions(compression=codec)
            with start(folder / f"{codec}.{extension}", table.schema, options=options) as writer:
                writer.write_table(table, max_chunksize=700)
                writer.write_batch(table.to_batches()[0][:0])
        for deltas in [True] if extension == "arrow" else [True, False]:
            options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=deltas)
            with start(folder / f"deltas-{deltas}.{extension}", batches[0].schema, options=options) as writer:
                for batch in batches:
                    writer.write_batch(batch)


def spell(value: Any) -> str:
    match value:
        case None:
            return "_"
        case bytes():
            return value.decode()
        case datetime.datetime():
            return spell(value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp())
        case datetime.date():
            return spell(datetime.datetime.combine(value, datetime.time()))
        case float() | decimal.Decimal():
            return np.format_float_positional(float(value), trim="-")
        case bool():
            return str(int(value))
        case list():
            return "[" + " ".join(map(spell, value)) + "]"
    return str(value)


def values_of(path: Path) -> dict[str, list[str]]:
    if path.suffix == ".parquet":
        table = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    else:
        table = (pa.ipc.open_file if path.suffix == ".arrow" else pa.ipc.open_stream)(path).read_all()
    table = table.flatten()
    return {
        name: [spell([] if value is None and "list" in str(column.type) else value) for value in column.to_pylist()]
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


if __name__ == "__main__":
    out, *others = map(Path, sys.argv[1:])
    write_parquet(out)
    write_arrow(out)
    json.dump({str(path): values_of(path) for path in [*out.iterdir(), *others]}, sys.stdout)
