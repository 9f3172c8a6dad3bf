#!/usr/bin/env python3
"""Writes the binary test files with the libraries that users write them with.

Needs NumPy, SciPy and pyarrow. Run it from this folder.
"""
import bz2
import datetime
import decimal
import lzma

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse

# One graph in many forms.
src, dst, weight = [0, 0, 1, 3, 3], [1, 2, 2, 0, 1], [0.5, 1, 2, 4, 8]
index = np.array([src, dst])
np.save("2xE.npy", index)
np.save("Ex2.npy", np.ascontiguousarray(index.T, np.int32))
np.save("Ex2-fortran.npy", index.T.astype(np.uint16))
np.save("Ex2-big-endian.npy", np.ascontiguousarray(index.T, ">f8"))
np.save("Ex3.npy", np.column_stack([src, dst, weight]).astype(np.float16))
np.savez("edge_index.npz", edge_index=index, x=np.ones(4))
np.savez("only-array.npz", index)
np.savez_compressed("ends.npz", src=src, dst=dst, weight=weight)
np.savetxt("savetxt.txt", index.T, header="src dst")
matrix = scipy.sparse.coo_array((weight, (src, dst)), shape=(5, 5))
for layout in ("coo", "csr", "csc", "dia"):
    scipy.sparse.save_npz(f"{layout}.npz", matrix.asformat(layout))
scipy.sparse.save_npz("rectangle.npz", scipy.sparse.csr_matrix((np.ones(5, bool), (src, dst)), shape=(4, 3)))
edges = pa.table({"weight": weight, "dst": dst, "src": src})
pq.write_table(edges, "edges.parquet", row_group_size=2)
with pa.ipc.new_file("edges.arrow", edges.schema) as file:
    file.write_table(edges, max_chunksize=2)
pq.write_table(pa.table({"src": [1, 2, None], "dst": [2, 3, 4]}), "null-id.parquet")
text = "".join(f"{u},{v}\n" for u, v in zip(src, dst, strict=True)).encode()
with open("edges.csv.bz2", "wb") as file:
    file.write(bz2.compress(text))
with open("edges.csv.xz", "wb") as file:
    file.write(lzma.compress(text))
np.save("features.npy", np.asfortranarray(np.arange(8.0).reshape(4, 2)))

# One table with a column of each type, for package rows.
day = datetime.datetime(2024, 1, 31, 12, 0, 0, 500000)
table = pa.table({
    "i8": pa.array([-1, None, 3], pa.int8()),
    "u32": pa.array([4_000_000_000, 0, 1], pa.uint32()),
    "u64": pa.array([2**64 - 1, 0, 1], pa.uint64()),
    "f16": pa.array(np.array([0.5, -2, 6e-8], np.float16)),
    "f32": pa.array([0.25, None, 3], pa.float32()),
    "flag": [True, False, None],
    "price": pa.array([decimal.Decimal("-12.50"), decimal.Decimal("0.01"), None], pa.decimal128(20, 2)),
    "text": ["007", None, "é"],
    "long": pa.array(["a", "b", "c"], pa.large_string()),
    "category": pa.array(["x", "y", "x"]).dictionary_encode(),
    "when": pa.array([day, None, day.replace(year=1960)], pa.timestamp("ms")),
    "nanos": pa.array([day, day, day], pa.timestamp("ns", "Asia/Tokyo")),
    "day": pa.array([day.date(), None, None], pa.date32()),
    "ids": [[1, 2], None, [None, 3]],
    "words": pa.array([[], ["a|b"], ["c", "d"]], pa.large_list(pa.string())),
    "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float32(), 2)),
    "genres": ["a|b", "", "c"],
    "nested": [[[1]], [[2], [3]], []],
})
pq.write_table(table, "../rows/testdata/types.parquet", row_group_size=2, store_schema=False)
with pa.ipc.new_file("../rows/testdata/types.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as file:
    file.write_table(table, max_chunksize=2)
with pa.ipc.new_stream("../rows/testdata/types.arrows", table.schema) as stream:
    stream.write_table(table, max_chunksize=2)
narrow = pa.table({"price": pa.array([decimal.Decimal("1.25")], pa.decimal64(9, 2))})
for extension, start in {"arrow": pa.ipc.new_file, "arrows": pa.ipc.new_stream}.items():
    with start(f"../rows/testdata/decimal64.{extension}", narrow.schema) as writer:
        writer.write_table(narrow)
