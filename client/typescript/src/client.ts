import { create } from "@bufbuild/protobuf";
import { randomUUID } from "node:crypto";

import {
  type CallOptions,
  Connection,
  type ConnectionOptions,
  type Method,
  type Request,
  type Response,
  single,
  type UnaryMethod,
} from "./connection.js";
import { relocate } from "./errors.js";
import { absentKey, addMissing, type Data, Frame, type Piece, type Spec, toSpec } from "./frame.js";
import type { ModelSpec } from "./gen/gramian/v1/model_pb.js";
import {
  type Dialect,
  type FitResponse,
  FitResponseSchema,
  type LevelEffects,
  type PredictResponse,
  PredictResponseSchema,
} from "./gen/gramian/v1/service_pb.js";
import type { Summary } from "./gen/gramian/v1/summary_pb.js";
import type { Table } from "./gen/gramian/v1/table_pb.js";
import { withJson } from "./json.js";
import { Outage } from "./retry.js";
import { checkKeys } from "./settings.js";
import { Writer, type WriterOptions } from "./writer.js";

export interface ClientOptions extends ConnectionOptions {
  /** How long fits and reads retry an unavailable or busy server. Default: 10 seconds. */
  retryForMs?: number;
  /** The size that data is cut to. Default: about 1 MB, and more for hundreds of columns. */
  messageBytes?: number;
}

const fitSettings = [
  "modelId",
  "ifExists",
  "batchId",
  "uid",
  "position",
  "omitSummaries",
  "origins",
  "allowRepeats",
] as const;

export type FitOptions = Pick<Request<"fit">, (typeof fitSettings)[number]> & CallOptions;
export type PredictOptions = Pick<Request<"predict">, "interval" | "options" | "score" | "link"> & CallOptions;
export type CopyOptions = Pick<Request<"copyModel">, "ifExists" | "uid" | "version"> & CallOptions;
export type HistoryOptions = Pick<Request<"history">, "options" | "groups" | "startTime" | "endTime"> & CallOptions;
export type SummaryOptions = Pick<Request<"summarize">, "options" | "groups" | "orderBy" | "descending" | "pageSize"> &
  CallOptions;
export type EffectsOptions = Pick<Request<"listEffects">, "name" | "group" | "options" | "pageSize"> & CallOptions;
export type SqlOptions = Pick<Request<"exportSql">, "options"> & CallOptions;

type Settings = Omit<FitOptions, "signal"> & { spec?: ModelSpec };

/** A connection to "host:port" or "unix:path", made at the first call and again whenever it breaks. */
export class Client extends Connection {
  private readonly retryForMs: number;
  private readonly messageBytes?: number;

  constructor(address: string, options: ClientOptions = {}) {
    checkKeys(options, ["token", "tls", "cleartextToken", "retryForMs", "messageBytes"], "a client");
    super(address, options);
    this.retryForMs = options.retryForMs ?? 10_000;
    this.messageBytes = options.messageBytes;
  }

  /**
   * Fits data of any size, all or nothing, and stores the model if it has an id.
   * The response holds the first page of groups; `summaries` yields them all.
   * `spec` may be undefined when adding to a model that exists.
   */
  async fit(spec: Spec | undefined, data: Data, { signal, ...options }: FitOptions = {}): Promise<FitResponse> {
    checkKeys(options, fitSettings, "fit");
    const frame = new Frame(data);
    const batchId = options.batchId || (options.modelId && !options.position ? randomUUID() : "");
    const settings = { ...options, batchId, spec: spec === undefined ? spec : toSpec(spec) };
    const [first] = frame.cut(this.messageBytes);
    if (first.end === frame.rows) return this.ask("fit", { ...settings, table: first.table }, signal, first);
    const starts: number[] = [];
    function* requests(pieces: Iterable<Piece>, head: Settings): Generator<Request<"fitStream">> {
      starts.length = 0;
      for (const { table, start } of pieces) {
        starts.push(start);
        yield start === 0 ? { ...head, table } : { table };
      }
    }
    try {
      const response = await this.retry(
        () => single(this.stream("fitStream", requests(frame.cut(this.messageBytes), settings), { signal })),
        signal,
      );
      return withJson(FitResponseSchema, create(FitResponseSchema, { ...response, $typeName: undefined }));
    } catch (error) {
      throw relocate(error, (message) => starts[message]);
    }
  }

  /** Returns a writer that adds batches to a model. Close it. */
  partialFit(modelId: string, options: WriterOptions = {}): Writer {
    return new Writer(this, modelId, options, this.messageBytes);
  }

  /**
   * Answers every row, in order. Large data takes several calls: if the model is
   * written meanwhile, later rows see later versions, and the response names the first.
   */
  async predict(modelId: string, data: Data, { signal, ...options }: PredictOptions = {}): Promise<PredictResponse> {
    let all: PredictResponse | undefined;
    for (const piece of new Frame(data, true).cut(this.messageBytes)) {
      const next = await this.predictPiece({ ...options, modelId }, piece, signal);
      if (all) append(all, next, piece.start);
      else all = next;
    }
    return all!;
  }

  /**
   * Copies a model with its batch ids and positions: a snapshot, a promotion or a rollback.
   * It is retried only with the `uid` or the `version` of the model to replace.
   */
  async copy(
    modelId: string,
    sourceId: string,
    { signal, ...options }: CopyOptions = {},
  ): Promise<Response<"copyModel">> {
    const request = { ...options, modelId, sourceId };
    if (options.uid || options.version) return this.ask("copyModel", request, signal);
    return this.call("copyModel", request, { signal });
  }

  /** Yields each group's summary in order, fetching pages as they are needed. */
  async *summaries(modelId: string, { signal, ...options }: SummaryOptions = {}): AsyncGenerator<Summary> {
    for await (const page of this.pages("summarize", { ...options, modelId }, signal)) yield* page.summaries;
  }

  /** Yields just these fields of the summaries, such as "r_squared" or "estimate(x)", as tables with a row for each group. */
  async *summaryTables(
    modelId: string,
    fields: string[],
    { signal, ...options }: SummaryOptions = {},
  ): AsyncGenerator<Table> {
    if (fields.length === 0) throw new TypeError("summaryTables needs at least one field");
    for await (const page of this.pages("summarize", { ...options, modelId, fields }, signal)) yield* page.tables;
  }

  /** Yields each level of a random term or an absorbed effect in order, fetching pages as they are needed. */
  async *effects(modelId: string, { signal, ...options }: EffectsOptions = {}): AsyncGenerator<LevelEffects> {
    for await (const page of this.pages("listEffects", { ...options, modelId }, signal)) yield* page.levels;
  }

  /** Yields each group's fit as of each of its time steps. It is retried only until the first has arrived. */
  async *history(modelId: string, { signal, ...options }: HistoryOptions = {}): AsyncGenerator<Summary> {
    for await (const { summaries } of this.responses("history", { ...options, modelId }, signal)) yield* summaries;
  }

  /** Yields just these fields of a history, such as "estimate(x)", as tables with a row for each group and step. */
  async *historyTables(
    modelId: string,
    fields: string[],
    { signal, ...options }: HistoryOptions = {},
  ): AsyncGenerator<Table> {
    if (fields.length === 0) throw new TypeError("historyTables needs at least one field");
    for await (const { tables } of this.responses("history", { ...options, modelId, fields }, signal)) yield* tables;
  }

  /** Returns a SELECT of a table's columns and `prediction`, which is what `predict` gives. */
  async sql(
    modelId: string,
    table: string,
    dialect: Dialect,
    { signal, ...options }: SqlOptions = {},
  ): Promise<string> {
    let text = "";
    for await (const { sql } of this.responses("exportSql", { ...options, modelId, table, dialect }, signal))
      text += sql;
    return text;
  }

  private async *pages<M extends "summarize" | "listEffects">(
    method: M,
    request: Request<M>,
    signal?: AbortSignal,
  ): AsyncGenerator<Response<M>> {
    let pageToken = "";
    do {
      const page = await this.ask(method, { ...request, pageToken }, signal);
      yield page;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }

  // Yields those of a call that reads. It is retried only until the first has arrived.
  private async *responses<M extends Method>(
    method: M,
    request: Request<M>,
    signal?: AbortSignal,
  ): AsyncGenerator<Response<M>> {
    const outage = new Outage(this.retryForMs);
    for (let begun = false; ;) {
      try {
        for await (const response of this.stream(method, [request], { signal })) {
          begun = true;
          yield response;
        }
        return;
      } catch (error) {
        if (begun) throw error;
        await outage.wait(error, signal);
      }
    }
  }

  private async predictPiece(
    request: Request<"predict">,
    piece: Piece,
    signal?: AbortSignal,
  ): Promise<PredictResponse> {
    for (;;) {
      try {
        return await this.ask("predict", { ...request, table: piece.table }, signal, piece);
      } catch (error) {
        const key = absentKey(error, piece);
        if (key === undefined) throw error;
        addMissing(piece, key);
      }
    }
  }

  // Makes a call that reads, or that its batch id, uid or version makes safe to repeat.
  private async ask<M extends UnaryMethod>(
    method: M,
    request: Request<M>,
    signal?: AbortSignal,
    piece?: Piece,
  ): Promise<Response<M>> {
    try {
      return await this.retry(() => this.call(method, request, { signal }), signal);
    } catch (error) {
      throw relocate(error, () => piece?.start ?? 0);
    }
  }

  private async retry<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const outage = new Outage(this.retryForMs);
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        await outage.wait(error, signal);
      }
    }
  }
}

function append(all: PredictResponse, next: PredictResponse, start: number): void {
  for (const field of PredictResponseSchema.fields) {
    if (field.fieldKind !== "list" || field.message) continue;
    const name = field.localName as "values"; // or another list with a number for each row
    for (const value of next[name]) all[name].push(value);
  }
  for (const problem of next.problems) {
    problem.row += BigInt(start);
    all.problems.push(problem);
  }
  all.notes.push(...next.notes.filter((note) => !all.notes.some((seen) => seen.message === note.message)));
}
