import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import * as net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, type ClientOptions } from "../src/index.js";

/** The real server, on a temporary store, until the test ends. */
export class Server {
  readonly folder = mkdtempSync(join(tmpdir(), "gramian-"));
  address = "127.0.0.1:0";
  flags: string[] = [];
  private process?: ChildProcess;

  constructor(private readonly t: TestContext) {
    t.after(async () => {
      await this.kill();
      rmSync(this.folder, { recursive: true });
    });
  }

  /** Starts it, on the same address and store after a kill. */
  async start(): Promise<this> {
    const binary = process.env.GRAMIAN_BINARY;
    assert(binary, "set GRAMIAN_BINARY, or run make test");
    const flags = ["--listen", this.address, "--store", join(this.folder, "models.db"), "--stop-on-stdin-close"];
    const child = spawn(binary, ["serve", ...flags, ...this.flags]);
    this.process = child;
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    for await (const line of createInterface(child.stdout)) {
      this.address = line.replace("listening on ", "");
      return this;
    }
    assert.fail(`the server did not start: ${log}`);
  }

  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    if (this.process?.kill(signal)) await once(this.process, "exit");
  }

  connect(options?: ClientOptions, address = this.address): Client {
    const client = new Client(address, options);
    this.t.after(() => client.close());
    return client;
  }
}

/** Stands between a client and a server, to lose replies and break connections. */
export async function relay(t: TestContext, server: Server) {
  const links = new Map<net.Socket, net.Socket>();
  const listener = net.createServer((near) => {
    const far = net.connect(Number(server.address.split(":")[1]), "127.0.0.1");
    links.set(far, near);
    near
      .on("error", () => {})
      .pipe(far.on("error", () => {}))
      .pipe(near);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const cut = () => links.forEach((near, far) => [near.destroy(), far.destroy()]);
  t.after(() => [listener.close(), cut()]);
  return {
    address: `127.0.0.1:${(listener.address() as net.AddressInfo).port}`,
    loseReplies: () => links.forEach((_, far) => far.unpipe()),
    cut,
  };
}

export async function rowsOf(client: Client, modelId: string): Promise<number> {
  return Number((await client.call("getModel", { modelId })).model?.rows);
}

export async function untilRows(client: Client, modelId: string, rows: number): Promise<void> {
  for (let tries = 0; (await rowsOf(client, modelId)) !== rows; tries++) {
    assert(tries < 1000, `the model never had ${rows} rows`);
    await sleep(10);
  }
}

export function assertClose(actual: number | undefined, expected: number | null, tolerance = 1e-10): void {
  if (expected === null) assert.equal(actual, NaN);
  else assert(Math.abs(actual! - expected) <= tolerance * Math.abs(expected), `${actual} is not ${expected}`);
}

/** Rows near y = 2x. */
export function line(rows: number): { x: number[]; y: number[] } {
  const x = Array.from({ length: rows }, (_, i) => i + 1);
  return { x, y: x.map((value) => 2 * value + Math.sin(value)) };
}
