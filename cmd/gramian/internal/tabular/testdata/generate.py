"""Write the fixtures that other programs must make. Run it in this folder.

Needs pyarrow, pandas, polars, openpyxl and xlsxwriter.
"""

import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

# The clean table of forms_test.go.
CLEAN = {
    "id": ["007", "9007199254740993", "12", "13"],
    "when": [date(2024, 1, 5), date(2024, 2, 13), date(2024, 3, 4), date(2024, 3, 24)],
    "café": ["crème", "thé", "thé", "crème"],
    "amount": [1234.5, -22.25, None, 0.1 + 0.2],
    "paid": [True, False, True, False],
}

frame = pd.DataFrame(CLEAN, index=[3, 1, 4, 5]).astype({"café": "category"})
frame["when"] = pd.to_datetime(frame["when"])
frame.to_parquet("pandas.parquet")
pl.DataFrame(CLEAN).cast({"café": pl.Categorical}).write_parquet("polars.parquet")
pq.write_table(pa.table(CLEAN), "pyarrow.parquet", row_group_size=3, data_page_version="2.0", compression="gzip")

# These writers keep 16 digits.
frame.round({"amount": 2}).to_excel("openpyxl.xlsx", index=False, engine="openpyxl")
pl.DataFrame(CLEAN).with_columns(pl.col("amount").round(2)).write_excel("xlsxwriter.xlsx", float_precision=0)

moments = [datetime(2024, 2, 29, 12, 0, 1, 500000, UTC), None, datetime(1969, 12, 31, 23, 59, 58, 750000, UTC)]
decimals = [Decimal("12.34"), None, Decimal("-0.05")]
types = pa.table(
    {
        "s": pa.array([1709208001, None, -2], pa.timestamp("s")),
        "ms": pa.array(moments, pa.timestamp("ms")),
        "us": pa.array(moments, pa.timestamp("us", "Asia/Kolkata")),
        "ns": pa.array(moments, pa.timestamp("ns", "UTC")),
        "date": [date(2024, 2, 29), None, date(1969, 12, 31)],
        "time32": pa.array([time(1, 0, 1), None, time(0)], pa.time32("ms")),
        "time64": pa.array([time(1, 0, 1), None, time(0)], pa.time64("ns")),
        "decimal9": pa.array(decimals, pa.decimal128(9, 2)),
        "decimal18": pa.array(decimals, pa.decimal128(18, 2)),
        "decimal38": pa.array(decimals, pa.decimal128(38, 20)),
        "int8": pa.array([-128, None, 127], pa.int8()),
        "int64": [2**53 + 1, None, -1],
        "uint32": pa.array([2**32 - 1, None, 0], pa.uint32()),
        "uint64": pa.array([2**64 - 1, None, 0], pa.uint64()),
        "float16": pa.array(np.array([-1.5, np.nan, 2**-24], np.float16)),
        "float32": pa.array([0.5, None, 7], pa.float32()),
        "bool": [True, None, False],
        "null": pa.nulls(3),
        "list": [[1, 2], None, []],
        "uuid": pa.array([uuid.UUID(int=1).bytes, None, None], pa.uuid()),
        "bytes": [b"a", None, b"\xff"],
        "digits": ["01", None, "2.5"],
        "iso": ["2024-02-29", None, "1969-12-31"],
    }
)
pq.write_table(types, "types.parquet", store_schema=False, write_statistics=False)
pq.write_table(
    types.select(["ns", "decimal9", "decimal18"]),
    "spark.parquet",
    use_deprecated_int96_timestamps=True,
    store_decimal_as_integer=True,
    store_schema=False,
)

# Only the Arrow schema tells a duration from an integer.
lengths = [timedelta(seconds=90), None, timedelta(days=-400)]
arrow = {"list": [[1], None, []], **{unit: pa.array(lengths, pa.duration(unit)) for unit in ("s", "ms", "us", "ns")}}
arrow |= {"region": ["NA", None, "null"], "tenth": pa.array([0.1, None, 1234567.5], pa.float32())}
pq.write_table(pa.table(arrow), "arrow.parquet")
pl.DataFrame({"us": lengths}).write_parquet("polars-durations.parquet")

# Neither writer calculates: one stores 0 for a formula, and the other nothing.
formulas = pd.DataFrame({"x": [1, 2], "y": ["=A2*2", "=A3*2"]})
formulas.to_excel("formulas-openpyxl.xlsx", index=False, engine="openpyxl")
with xlsxwriter.Workbook("formulas-xlsxwriter.xlsx") as book:
    sheet = book.add_worksheet()
    sheet.write_row(0, 0, ["x", "y", "given"])
    for i, (x, y) in enumerate(formulas.itertuples(index=False), 1):
        sheet.write_row(i, 0, [x, y])
        sheet.write_formula(i, 2, y, None, 2 * x)

# pandas stores a period as a count, and the first day of each is beside it.
periods = {
    unit: pd.PeriodIndex(["2024-02-29 13:45:10", None, "1969-06-30 01:00:00"], freq=unit)
    for unit in ("Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s", "ms")
}
starts = {unit + "_start": period.to_timestamp() for unit, period in periods.items()}
pd.DataFrame(periods | starts).to_parquet("periods.parquet", write_statistics=False)

sizes, ranks = ["medium", "small", "large", "small"], ["small", "unused", "medium", "large"]
# In Tokyo the first two are in February, and in UTC they are in January.
tokyo = pd.to_datetime(["2024-02-01 01:00", "2024-02-01 02:00", "2024-03-15 00:00", "2024-03-16 00:00"]).tz_localize("Asia/Tokyo")
declared = {"ranked": pd.Categorical(sizes, ranks, ordered=True), "listed": pd.Categorical(sizes, ranks), "plain": sizes}
declared |= {"tokyo": tokyo, "paris": tokyo.tz_convert("Europe/Paris"), "utc": tokyo.tz_convert("UTC"), "y": [5, 1, 9, 3]}
pd.DataFrame(declared).to_parquet("pandas-declared.parquet", row_group_size=2, write_statistics=False)
declared = {"ranked": pl.Series(sizes, dtype=pl.Enum(ranks)), "plain": pl.Series(sizes, dtype=pl.Categorical), "tokyo": pl.Series(tokyo)}
pl.DataFrame(declared).write_parquet("polars-declared.parquet")

with pd.ExcelWriter("two-sheets.xlsx", engine="xlsxwriter") as book:
    pd.DataFrame({"a": [1], "b": [2]}).to_excel(book, sheet_name="Other", index=False)
    pd.DataFrame({"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]}).to_excel(book, sheet_name="Data", index=False)

# As doubles, the shares sum to 1 but for their rounding.
first = pd.Series([0.1, 0.7, 0.3, 0.9, 0.6, 0.2])
pd.DataFrame({"a": first, "b": 1 - first}).astype("float32").assign(y=[1, 3, 2, 5, 4, 1]).to_parquet("shares.parquet")
