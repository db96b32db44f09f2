import { toBinary, toJson } from "@bufbuild/protobuf";
import assert from "node:assert/strict";
import { test } from "node:test";

import { type Data, table, tables, TableSchema } from "../src/index.js";

const columns = (data: Data) => toJson(TableSchema, table(data));

test("every kind of value, and of missing value", () => {
  const data = {
    number: [1.5, null, NaN],
    typed: Int32Array.of(1, 2, 3),
    flag: [true, undefined, false],
    time: [new Date("1970-01-02T00:00:00.250Z"), null, new Date(-1000)],
    id: [2n ** 63n - 1n, null, -(2n ** 63n)],
    text: ["é", null, "é"],
    blank: [null, null, null],
  };
  assert.deepEqual(columns(data), {
    columns: [
      { name: "number", type: "INPUT_TYPE_NUMERIC", numbers: [1.5, "NaN", "NaN"] },
      { name: "typed", type: "INPUT_TYPE_NUMERIC", numbers: [1, 2, 3] },
      { name: "flag", booleans: [true, false, false], missing: [1] },
      { name: "time", type: "INPUT_TYPE_DATETIME", numbers: [86400.25, "NaN", -1] },
      {
        name: "id",
        type: "INPUT_TYPE_NUMERIC",
        integers: ["9223372036854775807", "0", "-9223372036854775808"],
        missing: [1],
      },
      { name: "text", strings: ["é", ""], codes: [0, 1, 0] },
      { name: "blank", type: "INPUT_TYPE_NUMERIC", numbers: ["NaN", "NaN", "NaN"] },
    ],
  });
});

test("an array of objects, some without a key", () => {
  assert.deepEqual(columns([{ x: 1 }, { y: "a", x: 2 }, { y: "b" }]), {
    columns: [
      { name: "x", type: "INPUT_TYPE_NUMERIC", numbers: [1, 2, "NaN"] },
      { name: "y", strings: ["", "a", "b"], codes: [0, 1, 2], fromObjects: true },
    ],
  });
});

test("bad data is refused with its place", () => {
  const cases: [unknown, string][] = [
    [{ x: [1, 2], y: [1] }, 'column "y" has 1 rows, but the first column has 2'],
    [{ x: [1, null, "3"] }, 'row 2: column "x" holds a string after a number'],
    [{ x: [2n ** 63n] }, 'row 0: column "x" holds 9223372036854775808, which is no signed 64-bit integer'],
    [{ x: [new Date("soon")] }, 'row 0: column "x" holds an invalid Date'],
    [[{ x: 1 }, { x: [2] }], 'row 1: column "x" holds no number, bigint, boolean, string or Date'],
    [{ soil: "clay" }, 'column "soil" is not an array'],
  ];
  for (const [data, message] of cases) assert.throws(() => table(data as Data), { reason: "BAD_TABLE", message });
});

test("cutting keeps every row, in messages of the size asked for", () => {
  const id = Array.from({ length: 5000 }, (_, i) => (i % 7 ? BigInt(i) : null));
  const text = id.map((_, i) => "é".repeat(i % 90));
  const pieces = [...tables({ id, text }, 4096)];
  for (const piece of pieces) assert(toBinary(TableSchema, piece).length <= 4096);
  assert.deepEqual(
    pieces.flatMap(({ columns: [c] }) => c.integers.map((value, row) => (c.missing.includes(row) ? null : value))),
    id,
  );
  assert.deepEqual(
    pieces.flatMap(({ columns: [, c] }) => c.codes.map((code) => c.strings[code])),
    text,
  );
});
