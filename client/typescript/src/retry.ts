import { status } from "@grpc/grpc-js";
import { setTimeout as sleep } from "node:timers/promises";

import { GramianError } from "./errors.js";

/** A run of failed attempts, which may last `limitMs`. */
export class Outage {
  private deadline?: number;
  private pauseMs = 0;

  constructor(private readonly limitMs: number) {}

  /** Pauses before the next attempt, or throws `error` if none is due. */
  async wait(error: unknown, signal?: AbortSignal): Promise<void> {
    if (!(error instanceof GramianError && (error.code === status.UNAVAILABLE || error.reason === "BUSY"))) throw error;
    this.deadline ??= performance.now() + this.limitMs;
    const leftMs = this.deadline - performance.now();
    if (leftMs <= 0) throw error;
    this.pauseMs = Math.min(2 * this.pauseMs + 50, 2000);
    await sleep(Math.min(leftMs, this.pauseMs * (0.5 + Math.random() / 2)), undefined, { signal }).catch(() =>
      signal?.throwIfAborted(),
    );
  }

  /** Records that the server answered, so the next outage starts afresh. */
  end(): void {
    this.deadline = undefined;
    this.pauseMs = 0;
  }
}
