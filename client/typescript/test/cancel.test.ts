import { create, toBinary } from "@bufbuild/protobuf";
import * as grpc from "@grpc/grpc-js";
import assert from "node:assert/strict";
import { once } from "node:events";
import * as http2 from "node:http2";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { FitStreamRequestSchema, IfExists, ImportModelRequestSchema, table } from "../src/index.js";
import { line, rowsOf, Server } from "./server.js";

const replacing = { modelId: "line", ifExists: IfExists.REPLACE };

function fit(settings: object = replacing): Uint8Array {
  const request = { ...settings, spec: { formula: "y ~ x" }, table: table(line(10)) };
  return toBinary(FitStreamRequestSchema, create(FitStreamRequestSchema, request));
}

/** Sends one message as bare stubs would, and leaves the stream open. */
async function upload(t: TestContext, address: string, method: string, message: Uint8Array) {
  const channel = new grpc.Client(address, grpc.credentials.createInsecure());
  t.after(() => channel.close());
  const same = (bytes: Buffer) => bytes;
  const path = `/gramian.v1.RegressionService/${method}`;
  const call = channel.makeClientStreamRequest(path, same, same, () => {});
  const ended = once(call, "status").then(([status]) => (status as grpc.StatusObject).code);
  await new Promise((written) => call.write(Buffer.from(message), written));
  await sleep(20);
  return { call, ended };
}

function blockEventLoop(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

async function withModel(t: TestContext) {
  const server = await new Server(t).start();
  const client = server.connect();
  await client.fit("y ~ x", line(100), { modelId: "line" });
  return { server, client };
}

/** A stop waits for the calls in progress, so none can commit after the check. */
async function assertUnchanged(server: Server): Promise<void> {
  await sleep(300);
  await server.kill("SIGTERM");
  await server.start();
  const { model } = await server.connect().call("getModel", { modelId: "line" });
  assert.deepEqual([model?.rows, model?.version], [100n, 1n]);
}

test("a cancelled upload from bare stubs commits nothing, however late its reset", async (t) => {
  const { server, client } = await withModel(t);
  const pieces: Uint8Array[] = [];
  await client.fit("y ~ x", line(10), { modelId: "other" });
  for await (const { data } of client.stream("exportModel", [{ modelId: "other" }])) pieces.push(data);
  const imported = create(ImportModelRequestSchema, { ...replacing, data: Buffer.concat(pieces) });
  for (const [method, message] of [
    ["FitStream", fit()],
    ["FitStream", fit({ modelId: "line", ifExists: IfExists.ADD })],
    ["ImportModel", toBinary(ImportModelRequestSchema, imported)],
  ] as const) {
    for (const busyMs of [0, 0, 0, 0, 0, 400]) {
      const { call, ended } = await upload(t, server.address, method, message);
      call.cancel();
      blockEventLoop(busyMs);
      assert.equal(await ended, grpc.status.CANCELLED);
    }
  }
  await assertUnchanged(server);
});

test("an upload from bare stubs that ends commits, also from a busy program", async (t) => {
  const { server, client } = await withModel(t);
  const { call, ended } = await upload(t, server.address, "FitStream", fit());
  call.end();
  await sleep(5);
  blockEventLoop(200);
  assert.equal(await ended, grpc.status.OK);
  assert.equal(await rowsOf(client, "line"), 10);
});

test("a cancelled upload commits nothing through a proxy that answers pings", async (t) => {
  const { server } = await withModel(t);
  const upstream = http2.connect(`http://${server.address}`).on("error", () => {});
  const proxy = http2.createServer().on("stream", (near, headers) => {
    const far = upstream.request(headers).on("error", () => {});
    near.on("error", () => {}).pipe(far);
    near.on("close", () => far.close(http2.constants.NGHTTP2_CANCEL));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => [proxy.close(), upstream.destroy()]);
  const { call } = await upload(t, `127.0.0.1:${(proxy.address() as AddressInfo).port}`, "FitStream", fit());
  call.cancel();
  await assertUnchanged(server);
});
