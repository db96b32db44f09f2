import { status } from "@grpc/grpc-js";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";

import type { CallOptions, Connection, Request } from "./connection.js";
import { GramianError, relocate } from "./errors.js";
import { absentKey, addMissing, type Data, Frame, type Piece, type Spec, toSpec } from "./frame.js";
import { type ModelSpec, OnInvalid } from "./gen/gramian/v1/model_pb.js";
import type { PartialFitResponse } from "./gen/gramian/v1/service_pb.js";
import { Outage } from "./retry.js";
import { checkKeys } from "./settings.js";

export interface WriterOptions extends CallOptions {
  /** Creates the model if it is missing, and must otherwise equal its spec. */
  spec?: Spec;
  /**
   * The uid that the model must have. Default: that of the first acknowledgement.
   * Only with it may a log skip ahead after the model has been replaced or rolled back.
   */
  uid?: string;
  /** Called for each batch once it is durable, in order. */
  onAck?: (ack: PartialFitResponse) => void;
  /** The most batches that may await acknowledgement. Default: 1,024. */
  window?: number;
  /** The most bytes that may await acknowledgement. Default: 64 MiB. */
  windowBytes?: number;
  /** How long to go on resending while nothing is acknowledged. Default: 5 minutes. */
  retryForMs?: number;
}

/** What makes a batch count once across restarts of the caller's own program. */
export type BatchKey = Pick<Request<"partialFit">, "batchId" | "position">;

type Batch = Piece & BatchKey;

/**
 * Adds batches to a model. When the connection breaks, it sends again what was
 * not acknowledged, under the same ids and uid, so each batch counts once.
 *
 * Any other failure stops the writer, and every later call throws it. Batches
 * acknowledged before it are counted. After a refusal the others are not; after
 * a cancellation, or when the retries run out, they may be.
 */
export class Writer {
  private readonly pending: Batch[] = []; // not acknowledged, oldest first
  private pendingBytes = 0;
  private acknowledged = 0;
  private spec?: ModelSpec;
  private uid?: string;
  private readonly seenKeys = new Set<string>();
  private readonly optionalKeys = new Set<string>(); // which the model reads, and some objects lacked
  private closing = false;
  private failure?: { error: unknown };
  private queue: Promise<unknown> = Promise.resolve();
  private readonly changes = new EventEmitter();
  private readonly stopped: Promise<void>;

  /** Use `Client.partialFit`. */
  constructor(
    private readonly connection: Connection,
    private readonly modelId: string,
    private readonly options: WriterOptions,
    private readonly messageBytes?: number,
  ) {
    checkKeys(options, ["spec", "uid", "onAck", "window", "windowBytes", "retryForMs", "signal"], "a writer");
    this.uid = options.uid;
    this.stopped = this.run().catch((error: unknown) => {
      // The server acknowledges every batch before the one that it refuses.
      this.failure = { error: relocate(error, () => this.pending[0]?.start ?? 0) };
      this.changed();
    });
  }

  /**
   * Queues data of any size, waiting only for room in the window. Large data
   * becomes several batches, of which a refusal leaves the earlier ones counted.
   */
  write(data: Data): Promise<void> {
    return this.inTurn(async () => {
      for (const piece of this.read(data).cut(this.messageBytes)) await this.enqueue(piece, {});
    });
  }

  /** Queues data as one batch, never cut, under the caller's id or log position. */
  writeBatch(data: Data, key: BatchKey = {}): Promise<void> {
    return this.inTurn(() => {
      checkKeys(key, ["batchId", "position"], "a batch");
      return this.enqueue(this.read(data).whole(), key);
    });
  }

  /** Waits until everything written so far is acknowledged. */
  flush(): Promise<void> {
    return this.inTurn(() => this.until(() => this.pending.length === 0));
  }

  /** Flushes, and ends the stream. */
  close(): Promise<void> {
    return this.inTurn(async () => {
      this.closing = true;
      this.changed();
      await this.stopped;
      if (this.failure) throw this.failure.error;
    });
  }

  // Calls take effect in the order made, even when one was not awaited.
  private inTurn(step: () => Promise<void>): Promise<void> {
    const result = this.queue.then(step);
    this.queue = result.catch(() => {});
    // A fresh promise, so that Node reports a failure that nobody awaits.
    return result.then();
  }

  private changed(): void {
    this.changes.emit("change");
  }

  private async until(ready: () => boolean): Promise<void> {
    while (!this.failure && !ready()) await once(this.changes, "change");
    if (this.failure) throw this.failure.error;
  }

  private read(data: Data): Frame {
    const frame = new Frame(data);
    if (this.seenKeys.size < 10_000) for (const { name } of frame.columns) this.seenKeys.add(name);
    if (this.options.spec) this.spec ??= toSpec(this.options.spec);
    return frame;
  }

  private async enqueue(piece: Piece, { batchId, position }: BatchKey): Promise<void> {
    const { window = 1024, windowBytes = 64 << 20 } = this.options;
    const { pending } = this;
    await this.until(
      () => pending.length === 0 || (pending.length < window && this.pendingBytes + piece.bytes <= windowBytes),
    );
    if (this.closing) throw new Error("the writer is closed");
    pending.push({ ...piece, position, batchId: batchId || (position ? "" : randomUUID()) });
    this.pendingBytes += piece.bytes;
    this.changed();
  }

  // Opens a stream whenever there is something to send.
  private async run(): Promise<void> {
    const { signal, retryForMs = 300_000 } = this.options;
    const outage = new Outage(retryForMs);
    for (;;) {
      await this.until(() => this.pending.length > 0 || this.closing);
      if (this.pending.length === 0) return;
      const attempt = { over: false };
      try {
        for await (const ack of this.connection.stream("partialFit", this.requests(attempt), { signal })) {
          outage.end();
          this.acknowledge(ack);
        }
        throw new GramianError(status.UNAVAILABLE, "", "the server ended the stream before its last acknowledgement");
      } catch (error) {
        attempt.over = true;
        this.changed();
        if (this.allowAbsentKey(error)) continue;
        // A stream that ends with nothing at stake is no failure.
        if (this.pending.length > 0 || !(error instanceof GramianError)) await outage.wait(error, signal);
      }
    }
  }

  // As for the server's own JSON rows, many objects without a key show that their writer lacks it.
  private mayLackKeys(batch: Piece): boolean {
    return batch.fromObjects && (batch.end - batch.start < 20 || this.spec?.onInvalid === OnInvalid.SKIP);
  }

  // A refused batch was not counted, nor any after it, so all can be sent again.
  private allowAbsentKey(error: unknown): boolean {
    const batch = this.pending.at(0);
    const key = batch && this.mayLackKeys(batch) ? absentKey(error, batch) : undefined;
    if (key === undefined) return false;
    this.optionalKeys.add(key);
    if (!this.seenKeys.has(key)) {
      const cause = `no object so far has the key ${JSON.stringify(key)}`;
      process.emitWarning(`${cause}, so model ${JSON.stringify(this.modelId)} skips them`, "GramianWarning");
    }
    return true;
  }

  private async *requests(attempt: { over: boolean }): AsyncGenerator<Request<"partialFit">> {
    const resumed = !this.options.uid;
    let settings: Request<"partialFit"> = { modelId: this.modelId, spec: this.spec, uid: this.uid, resumed };
    for (let next = this.acknowledged; ; next++) {
      await this.until(() => attempt.over || this.closing || next - this.acknowledged < this.pending.length);
      const batch = this.pending.at(next - this.acknowledged);
      if (attempt.over || !batch) return;
      if (this.mayLackKeys(batch)) for (const key of this.optionalKeys) addMissing(batch, key);
      yield { ...settings, table: batch.table, batchId: batch.batchId, position: batch.position };
      settings = {};
    }
  }

  private acknowledge(ack: PartialFitResponse): void {
    const batch = this.pending.at(0);
    if (batch?.batchId !== ack.batchId) throw new Error(`the server acknowledged batch "${ack.batchId}" out of turn`);
    this.pending.shift();
    this.pendingBytes -= batch.bytes;
    this.acknowledged++;
    this.uid = ack.uid;
    this.options.onAck?.(ack);
    this.changed();
  }
}
