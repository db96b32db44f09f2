import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";

import { IfExists, type PartialFitResponse, status, type WriterOptions } from "../src/index.js";
import { line, relay, rowsOf, Server, untilRows } from "./server.js";

/** A writer with one batch of 10 rows acknowledged, that will hear no more until the link is cut. */
async function deafWriter(t: TestContext, options: WriterOptions = {}) {
  const server = await new Server(t).start();
  const link = await relay(t, server);
  const writer = server.connect({}, link.address).partialFit("line", { spec: "y ~ x", ...options });
  await writer.write(line(10));
  await writer.flush();
  link.loseReplies();
  return { direct: server.connect(), link, writer };
}

for (const bound of [{ window: 3 }, { windowBytes: 3 * 160 }]) {
  test(`lost acknowledgements fill ${JSON.stringify(bound)}, and their batches count once`, async (t) => {
    const acks: PartialFitResponse[] = [];
    const { direct, link, writer } = await deafWriter(t, { ...bound, onAck: (ack) => acks.push(ack) });
    let queued = 0;
    const writes = [1, 2, 3, 4, 5].map(() => writer.write(line(10)).then(() => queued++));
    await untilRows(direct, "line", 40);
    assert.equal(queued, 3);
    link.cut();
    await Promise.all([writer.close(), ...writes]);
    assert.deepEqual(
      acks.map((ack) => ack.duplicate),
      [false, true, true, true, false, false],
    );
    assert.equal(await rowsOf(direct, "line"), 60);
    await assert.rejects(writer.write(line(1)), /closed/);
  });
}

test("a resend never feeds a model that was replaced", async (t) => {
  const { direct, link, writer } = await deafWriter(t);
  await writer.write(line(10));
  await untilRows(direct, "line", 20);
  await direct.fit("y ~ x", line(7), { modelId: "line", ifExists: IfExists.REPLACE });
  link.cut();
  await assert.rejects(writer.close(), { code: status.ABORTED, reason: "MODEL_REPLACED" });
  assert.equal(await rowsOf(direct, "line"), 7);
});

test("thousands of batches count once while the server is killed and stopped", async (t) => {
  const server = await new Server(t).start();
  const client = server.connect({ messageBytes: 160 });
  const signals: Record<number, NodeJS.Signals> = { 100: "SIGKILL", 900: "SIGTERM", 1700: "SIGKILL" };
  let acks = 0;
  let restarts: Promise<unknown> = Promise.resolve();
  const onAck = () => {
    const signal = signals[++acks];
    if (signal) restarts = restarts.then(() => server.kill(signal)).then(() => server.start());
  };
  const writer = client.partialFit("line", { spec: "y ~ x", onAck, window: 256 });
  await writer.write(line(30_000));
  await writer.close();
  await restarts;
  assert.equal(acks, 3000);
  assert.equal(await rowsOf(server.connect(), "line"), 30_000);
});

test("batches count once while the connection keeps breaking", async (t) => {
  const server = await new Server(t).start();
  const link = await relay(t, server);
  let acks = 0;
  const onAck = () => ++acks % 20 === 0 && setImmediate(link.cut);
  const client = server.connect({ messageBytes: 1600 }, link.address);
  const writer = client.partialFit("line", { spec: "y ~ x", onAck, window: 8 });
  await writer.write(line(60_000));
  await writer.close();
  assert.equal(await rowsOf(server.connect(), "line"), 60_000);
});

test("a refusal names the caller's row, after every earlier batch is acknowledged", async (t) => {
  const client = (await new Server(t).start()).connect({ messageBytes: 160 });
  const data = line(1000);
  data.y[873] = Infinity;
  let acks = 0;
  const writer = client.partialFit("line", { spec: "y ~ x", onAck: () => acks++ });
  await writer.write(data);
  await assert.rejects(writer.close(), { reason: "BAD_VALUE", message: /^row 873: / });
  assert.equal(acks, 87);
  assert.equal(await rowsOf(client, "line"), 870);
});

test("the caller's ids and positions count once across writers", async (t) => {
  const client = (await new Server(t).start()).connect();
  for (let run = 0; run < 2; run++) {
    const writer = client.partialFit("line", { spec: "y ~ x" });
    await writer.writeBatch(line(10), { batchId: "monday" });
    await writer.writeBatch(line(5), { position: { source: "orders/0", first: 0n, end: 5n } });
    await writer.close();
  }
  assert.equal(await rowsOf(client, "line"), 15);
});

test("a writer stops at a signal, at its callback's error and when its retries run out", async (t) => {
  const server = await new Server(t).start();
  const run = async (options: WriterOptions) => {
    const writer = server.connect().partialFit("line", { spec: "y ~ x", ...options });
    await writer.write(line(5));
    await writer.close();
  };
  await assert.rejects(run({ onAck: () => assert.fail("the callback broke") }), /the callback broke/);
  await server.kill();
  await assert.rejects(run({ signal: AbortSignal.timeout(100) }), { name: "TimeoutError" });
  await assert.rejects(run({ retryForMs: 100 }), { code: status.UNAVAILABLE });
});

test("an event without a key is skipped like one with null, and a key that no event has is reported", async (t) => {
  const client = (await new Server(t).start()).connect();
  const warn = t.mock.method(process, "emitWarning", () => {});
  const writer = client.partialFit("line", { spec: "y ~ x + g" });
  for (const event of [{ x: 1, y: 2, g: "a" }, { x: 2, y: 3 }, { g: "b" }, {}, { x: 3, y: 5, g: "b" }]) {
    await writer.write([event]);
  }
  await writer.close();
  const { model } = await client.call("getModel", { modelId: "line" });
  assert.deepEqual([model?.rows, model?.skippedRows, warn.mock.callCount()], [2n, 3n, 0]);
  assert.deepEqual((await client.predict("line", [{ x: 1 }])).values, [NaN]);

  const misspelt = client.partialFit("line");
  await misspelt.write([{ X: 1, y: 2, g: "a" }]);
  await misspelt.write({ y: [2], g: ["a"] });
  await assert.rejects(misspelt.close(), { reason: "BAD_TABLE" });
  assert.match(String(warn.mock.calls[0].arguments[0]), /no object so far has the key "x"/);

  const lacking = client.partialFit("line");
  await lacking.write(Array.from({ length: 20 }, () => ({ x: 1, y: 2 })));
  await assert.rejects(lacking.close(), { reason: "BAD_TABLE" });
});

test("a writer learns of a rollback though it has reconnected, and a rollback happens once", async (t) => {
  const server = await new Server(t).start();
  const client = server.connect();
  const at = (source: string, first: bigint) => ({ position: { source, first, end: first + 10n } });
  const before = client.partialFit("line", { spec: "y ~ x" });
  await before.writeBatch(line(10), at("a", 0n));
  await before.flush();
  await client.copy("saved", "line");
  await before.writeBatch(line(10), at("b", 0n));
  await before.close();
  const rollback = { ifExists: IfExists.REPLACE, version: 2n };
  const { model } = await client.copy("line", "saved", rollback);

  const unaware = client.partialFit("line");
  await unaware.writeBatch(line(10), at("a", 10n));
  await unaware.flush();
  await server.kill();
  await server.start();
  await unaware.writeBatch(line(10), at("b", 10n));
  await assert.rejects(unaware.close(), { reason: "POSITION_SKIPS" });

  const informed = client.partialFit("line", { uid: model?.uid });
  await informed.writeBatch(line(10), at("b", 10n));
  await informed.close();
  await assert.rejects(client.copy("line", "saved", rollback), { reason: "MODEL_CHANGED" });
  assert.equal(await rowsOf(client, "line"), 30);
});
