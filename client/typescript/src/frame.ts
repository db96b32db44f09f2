import { clone, create, type MessageInitShape } from "@bufbuild/protobuf";
import { types } from "node:util";

import { badColumn, GramianError } from "./errors.js";
import { InputType, type ModelSpec, ModelSpecSchema } from "./gen/gramian/v1/model_pb.js";
import { type Column, ColumnSchema, type Table, TableSchema } from "./gen/gramian/v1/table_pb.js";
import { checkMessage } from "./settings.js";

/** One cell. `null`, `undefined`, NaN and "" are missing. */
export type Value = number | bigint | boolean | string | Date | null | undefined;

/** Rows of data: an object of arrays (typed ones too), or an array of objects. */
export type Data = Readonly<Record<string, ArrayLike<Value>>> | readonly object[];

/** A formula, or a whole ModelSpec. */
export type Spec = string | MessageInitShape<typeof ModelSpecSchema>;

/** The rows of one message: those from `start` up to `end`, of about `bytes`. */
export interface Piece {
  table: Table;
  start: number;
  end: number;
  bytes: number;
  /** The rows were objects, in which an absent key is a missing value. */
  fromObjects: boolean;
}

const cellBytes = { number: 8, boolean: 4, date: 8, bigint: 10, string: 6 };
type Kind = keyof typeof cellBytes;

// A model of datetimes refuses plain numbers, and the reverse.
const marks: Partial<Record<Kind, InputType>> = {
  number: InputType.NUMERIC,
  bigint: InputType.NUMERIC,
  date: InputType.DATETIME,
};

interface Series {
  name: string;
  kind: Kind;
  values: ArrayLike<Value>;
}

/** Builds one Table message, for `Client.call` and `Client.stream`. */
export function table(data: Data): Table {
  return new Frame(data).whole().table;
}

/** Builds Table messages of about `messageBytes` each, for `Client.stream`. */
export function* tables(data: Data, messageBytes?: number): Generator<Table> {
  for (const piece of new Frame(data).cut(messageBytes)) yield piece.table;
}

/** Returns the column that `error` misses in a piece, if that is only because none of its objects had the key. */
export function absentKey(error: unknown, piece: Piece): string | undefined {
  if (!(error instanceof GramianError) || error.reason !== "BAD_TABLE" || !piece.fromObjects) return undefined;
  return hasColumn(piece, error.metadata.column) ? undefined : error.metadata.column;
}

/** Gives a piece a column of missing values, unless it has one of that name. */
export function addMissing(piece: Piece, name: string): void {
  if (hasColumn(piece, name)) return;
  const numbers = new Array<number>(piece.end - piece.start).fill(NaN);
  piece.table.columns.push(create(ColumnSchema, { name, numbers }));
}

function hasColumn(piece: Piece, name: string): boolean {
  return piece.table.columns.some((column) => column.name === name);
}

/** Checks a spec as the caller wrote it, and returns a copy. */
export function toSpec(spec: Spec): ModelSpec {
  const given = typeof spec === "string" ? { formula: spec } : spec;
  checkMessage(ModelSpecSchema, given, "spec");
  return clone(ModelSpecSchema, create(ModelSpecSchema, given));
}

/** The caller's data, checked once and then encoded a message at a time. */
export class Frame {
  readonly columns: Series[];
  readonly rows: number;
  private readonly fromObjects: boolean;

  /** When `predicting`, stray text costs only its own row. */
  constructor(data: Data, predicting = false) {
    let entries = isRows(data) ? transpose(data) : Object.entries(data);
    if (predicting) entries = entries.map(([name, values]) => [name, unmixed(values)]);
    this.columns = entries.map(([name, values]) => ({ name, values, kind: kindOf(name, values) }));
    this.fromObjects = isRows(data);
    this.rows = isRows(data) ? data.length : (this.columns[0]?.values.length ?? 0);
    for (const { name, values } of this.columns) {
      if (values.length !== this.rows) {
        throw badColumn(name, `has ${values.length} rows, but the first column has ${this.rows}`);
      }
    }
  }

  whole(): Piece {
    return this.pieceFrom(0, Infinity);
  }

  /** Yields the rows in order, as at least one piece. */
  *cut(messageBytes: number = this.usualBytes()): Generator<Piece> {
    let start = 0;
    do {
      const piece = this.pieceFrom(start, messageBytes);
      start = piece.end;
      yield piece;
    } while (start < this.rows);
  }

  // Just under the 1 MiB that the server pools, and more for wide tables,
  // where a batch's sum of 8·p² bytes would rival its rows.
  private usualBytes(): number {
    return Math.min(Math.max(1_000_000, 32 * this.columns.length ** 2), 16 << 20);
  }

  private pieceFrom(start: number, limit: number): Piece {
    const fixed = this.columns.reduce((sum, column) => sum + cellBytes[column.kind], 0);
    const texts = this.columns.filter((column) => column.kind === "string");
    let [end, bytes] = [start, 0];
    for (; end < this.rows; end++) {
      let rowBytes = fixed;
      for (const { values } of texts) rowBytes += Buffer.byteLength(toText(values[end]));
      if (end > start && bytes + rowBytes > limit) break;
      bytes += rowBytes;
    }
    const columns = this.columns.map((column) => encode(column, start, end, this.fromObjects));
    return { table: create(TableSchema, { columns }), start, end, bytes, fromObjects: this.fromObjects };
  }
}

function isRows(data: Data): data is readonly object[] {
  return Array.isArray(data);
}

function transpose(rows: readonly object[]): [string, Value[]][] {
  const columns = new Map<string, Value[]>();
  rows.forEach((row, i) => {
    for (const [name, value] of Object.entries(row)) {
      let column = columns.get(name);
      if (!column) columns.set(name, (column = new Array<Value>(rows.length)));
      column[i] = value as Value; // kindOf checks it
    }
  });
  return [...columns];
}

function isMissing(value: Value): boolean {
  return value === null || value === undefined || value === "" || Number.isNaN(value);
}

/** Text among other values makes them all text, so that the server judges each alone. */
function unmixed(values: ArrayLike<Value>): ArrayLike<Value> {
  if (!Array.isArray(values) || !values.some((value) => typeof value === "string" && value !== "")) return values;
  return (values as Value[]).map((value) => {
    if (isMissing(value)) return null;
    if (typeof value === "boolean") return value ? "1" : "0";
    if (typeof value === "number" || typeof value === "bigint") return String(value);
    return types.isDate(value) ? value.toJSON() : value;
  });
}

function kindOf(name: string, values: ArrayLike<Value>): Kind {
  if (!Array.isArray(values) && !types.isTypedArray(values)) throw badColumn(name, "is not an array");
  let kind: Kind | undefined;
  for (let row = 0; row < values.length; row++) {
    const value = (values as ArrayLike<Value>)[row];
    if (isMissing(value)) continue;
    const found = typeof value === "object" && types.isDate(value) ? "date" : typeof value;
    if (found !== kind) {
      if (!(found in cellBytes)) throw badColumn(name, "holds no number, bigint, boolean, string or Date", row);
      if (kind) throw badColumn(name, `holds a ${found} after a ${kind}`, row);
      kind = found as Kind;
    }
    if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value) {
      throw badColumn(name, `holds ${value}, which is no signed 64-bit integer`, row);
    }
    if (found === "date" && Number.isNaN(Number(value))) throw badColumn(name, "holds an invalid Date", row);
  }
  return kind ?? "number";
}

function toNumber(value: Value): number {
  if (typeof value === "number") return value;
  if (isMissing(value)) return NaN;
  return typeof value === "object" ? Number(value) / 1000 : Number(value);
}

function toText(value: Value): string {
  return typeof value === "string" ? value : "";
}

function encode({ name, kind, values }: Series, start: number, end: number, fromObjects: boolean): Column {
  const column = create(ColumnSchema, { name, type: marks[kind], fromObjects: fromObjects && kind === "string" });
  const codes = new Map<string, number>();
  for (let row = start; row < end; row++) {
    const value = values[row];
    if (kind === "string") {
      const text = toText(value);
      if (!codes.has(text)) codes.set(text, column.strings.push(text) - 1);
      column.codes.push(codes.get(text)!);
    } else if (kind === "bigint") {
      column.integers.push(typeof value === "bigint" ? value : 0n);
      if (typeof value !== "bigint") column.missing.push(row - start);
    } else if (kind === "boolean") {
      column.booleans.push(value === true);
      if (typeof value !== "boolean") column.missing.push(row - start);
    } else {
      column.numbers.push(toNumber(value));
    }
  }
  return column;
}
