import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Covariance, IfExists, Loss, status, table, tables } from "../src/index.js";
import { assertClose, line, relay, rowsOf, Server, untilRows } from "./server.js";

test("data beyond the server's largest message", async (t) => {
  const server = new Server(t);
  server.flags = ["--max-message-bytes", "1048576"];
  const client = (await server.start()).connect();
  const data = line(300_000);
  await assert.rejects(client.call("fit", { spec: { formula: "y ~ x" }, table: table(data) }), {
    code: status.RESOURCE_EXHAUSTED,
  });
  const fit = await client.fit("y ~ x", data, { modelId: "line" });
  assert.equal(fit.rows, 300_000n);
  const { values } = await client.predict("line", data);
  assert.equal(values.length, 300_000);
  assertClose(values.at(-1), 600_000, 1e-8);
});

test("df= and HC3 give the same fit however the rows are cut", async (t) => {
  const server = await new Server(t).start();
  const data = { ...line(200), x: line(200).x.map((x) => (x % 9 ? Math.sqrt(x) : null)) };
  for (const formula of ["y ~ bs(x, df=6)", "y ~ ns(log(x), df=3)"]) {
    const spec = { formula, options: { covariance: Covariance.HC3 } };
    const [whole] = (await server.connect().fit(spec, data)).summaries;
    const [cut] = (await server.connect({ messageBytes: 500 }).fit(spec, data)).summaries;
    assert.equal(cut.covariance, Covariance.HC3);
    assertClose(cut.coefficients[1].stdError, whole.coefficients[1].stdError!);
    assert.equal(cut.formula, whole.formula);
    assertClose(cut.sigma, whole.sigma!);
  }
});

test("dates and 64-bit keys reach the model", async (t) => {
  const client = (await new Server(t).start()).connect();
  const rows = [1, 2, 3, 4].map((day) => ({
    y: day,
    at: new Date(Date.UTC(2020, 0, day)),
    id: 2n ** 60n + BigInt(day % 2),
  }));
  const spec = { formula: "y ~ 1", groupBy: ["id"], time: { column: "at", step: 86400 } };
  const fit = await client.fit(spec, rows, { modelId: "days" });
  assert.deepEqual(
    fit.summaries.map((summary) => [summary.group, summary.span?.start]),
    [
      [["1152921504606846976"], Date.UTC(2020, 0, 2) / 1000],
      [["1152921504606846977"], Date.UTC(2020, 0, 1) / 1000],
    ],
  );
  const { model } = await client.call("getModel", { modelId: "days" });
  assert.deepEqual([model?.spec?.datetimeColumns, model?.spec?.time?.epochSeconds], [["at"], true]);
  const seconds = rows.map((row) => ({ ...row, at: row.y }));
  await assert.rejects(client.fit(undefined, seconds, { modelId: "days", ifExists: IfExists.ADD }), {
    reason: "BAD_TABLE",
  });
});

for (const [name, messageBytes] of Object.entries({ Fit: undefined, FitStream: 64 })) {
  test(`a ${name} whose reply is lost counts once`, async (t) => {
    const server = await new Server(t).start();
    const link = await relay(t, server);
    const [direct, client] = [server.connect(), server.connect({ messageBytes }, link.address)];
    await client.fit("y ~ x", line(10), { modelId: "line" });
    link.loseReplies();
    const fit = client.fit(undefined, line(10), { modelId: "line", ifExists: IfExists.ADD });
    await untilRows(direct, "line", 20);
    link.cut();
    assert.equal((await fit).duplicate, true);
    assert.equal(await rowsOf(direct, "line"), 20);
  });
}

test("a stream that is abandoned commits nothing, and frees its place", async (t) => {
  const server = new Server(t);
  server.flags = ["--max-open-streams", "8"];
  const client = (await server.start()).connect({ messageBytes: 64 });
  for (let i = 0; i < 40; i++) {
    const controller = new AbortController();
    async function* requests() {
      for (const piece of tables(line(100), 400))
        yield { modelId: `half-${i}`, spec: { formula: "y ~ x" }, table: piece };
      await sleep(i);
      if (i % 2) throw new Error("the source broke");
      controller.abort(new Error("the caller left"));
    }
    await assert.rejects(client.stream("fitStream", requests(), controller).next(), i % 2 ? /broke/ : /left/);
    await client.fit("y ~ x", line(10), { modelId: "whole", ifExists: IfExists.REPLACE });
  }
  assert.deepEqual(
    (await client.call("listModels", {})).models.map((model) => model.modelId),
    ["whole"],
  );
});

test("retries end at their limit, or at a signal", async (t) => {
  const server = await new Server(t).start();
  await server.kill();
  await assert.rejects(server.connect({ retryForMs: 200 }).fit("y ~ x", line(5)), { code: status.UNAVAILABLE });
  await assert.rejects(server.connect().fit("y ~ x", line(5), { signal: AbortSignal.timeout(100) }), {
    name: "TimeoutError",
  });
});

test("a token", async (t) => {
  const server = new Server(t);
  const [writer, reader] = ["w".repeat(32), "r".repeat(32)];
  writeFileSync(join(server.folder, "tokens"), `${writer} write\n${reader} read\n`, { mode: 0o600 });
  server.flags = ["--tokens", join(server.folder, "tokens")];
  await server.start();
  const write = async (...how: Parameters<Server["connect"]>) => {
    const stream = server.connect(...how).partialFit("line", { spec: "y ~ x" });
    await stream.write(line(5));
    await stream.close();
  };
  await assert.rejects(write(), { code: status.UNAUTHENTICATED });
  await assert.rejects(write({ token: reader }), { code: status.PERMISSION_DENIED });
  await write({ token: writer });
  assert.equal(await rowsOf(server.connect({ token: reader }), "line"), 5);

  // The same server, by an address that the client cannot tell is local.
  const resolved = `ipv4:${server.address}`;
  await assert.rejects(write({ token: writer }, resolved), /unencrypted/);
  await write({ token: writer, cleartextToken: true }, resolved);
  await assert.rejects(write({ token: `${writer}\n` }), { message: /^the token holds a space, a line break/ });
});

test("mutual TLS", async (t) => {
  const server = new Server(t);
  const [certFile, keyFile] = [join(server.folder, "cert.pem"), join(server.folder, "key.pem")];
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-out", certFile, "-keyout", keyFile], { stdio: "pipe" });
  server.flags = ["--tls-cert", certFile, "--tls-key", keyFile, "--client-ca", certFile];
  await server.start();
  const [cert, key] = [readFileSync(certFile), readFileSync(keyFile)];
  assert.equal((await server.connect({ tls: { ca: cert, cert, key } }).fit("y ~ x", line(5))).rows, 5n);
  for (const tls of [{ ca: cert }, { cert, key }, false]) {
    await assert.rejects(server.connect({ tls, retryForMs: 0 }).fit("y ~ x", line(5)), { code: status.UNAVAILABLE });
  }
});

test("a Unix socket", async (t) => {
  const server = new Server(t);
  server.address = `unix:${join(server.folder, "socket")}`;
  assert.equal((await (await server.start()).connect().fit("y ~ x", line(5))).rows, 5n);
});

test("a call to this machine never goes through a proxy", async (t) => {
  const server = await new Server(t).start();
  let proxied = 0;
  const proxy = createServer((socket) => [proxied++, socket.destroy()]);
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const before = process.env;
  t.after(() => [proxy.close(), (process.env = before)]);
  process.env = { http_proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
  for (const address of [server.address, `dns:///${server.address}`]) {
    assert.equal((await server.connect({ retryForMs: 0 }, address).fit("y ~ x", line(5))).rows, 5n);
  }
  assert.equal(proxied, 0);
});

test("a misspelt or mistyped setting is refused", async (t) => {
  const server = await new Server(t).start();
  const client = server.connect();
  const js = (value: object) => value as never; // as JavaScript would pass it
  const fit = (spec: object, options = {}) => client.fit(js({ formula: "y ~ x", ...spec }), line(5), options);
  await assert.rejects(fit({ group_by: ["x"] }), /spec has no setting "group_by"; it takes .*groupBy/);
  await assert.rejects(fit({ groupBy: "x" }), /spec.groupBy must be an array/);
  await assert.rejects(fit({ options: { rigde: 1 } }), /spec.options has no setting "rigde"/);
  await assert.rejects(fit({ options: { ridge: true } }), /spec.options.ridge must be a number/);
  await assert.rejects(fit({ options: { covariance: "HC3" } }), /enum Covariance/);
  await assert.rejects(fit({}, { modelID: "m" }), /no setting "modelID"/);
  await assert.rejects(client.predict("m", line(1), js({ intervals: 1 })), /no setting "intervals"/);
  await assert.rejects(client.summaries("m", js({ window: 1 })).next(), /no setting "window"/);
  await assert.rejects(client.call("deleteModel", js({ modelId: "m", UID: "" })), /no setting "UID"/);
  await assert.rejects(client.partialFit("m").writeBatch(line(1), js({ batchID: "a" })), /no setting "batchID"/);
  assert.throws(() => client.partialFit("m", js({ formula: "y ~ x" })), /no setting "formula"/);
  assert.throws(() => server.connect(js({ TLS: true })), /no setting "TLS"/);
  assert.throws(() => server.connect(js({ tls: { CA: "" } })), /no setting "CA"/);
});

test("replies and their parts survive JSON.stringify", async (t) => {
  const server = await new Server(t).start();
  const json = (value: unknown) => JSON.parse(JSON.stringify(value)) as Record<string, unknown>;
  for (const client of [server.connect(), server.connect({ messageBytes: 32 })]) {
    const fit = await client.fit("y ~ x", line(5), { modelId: "line", ifExists: IfExists.REPLACE });
    assert.equal(fit.rows, 5n);
    assert.equal(json(fit).rows, "5");
    assert.equal(json(fit.summaries[0]).sigma, fit.summaries[0].sigma);
    const prediction = await client.predict("line", { x: [1, 2, 3, 4, null] });
    assert.deepEqual(json(prediction).values, [...prediction.values.slice(0, 4), "NaN"]);
    assert.equal(json(prediction.problems[0]).row, "4");
  }
});

test("booleans are a category", async (t) => {
  const client = (await new Server(t).start()).connect();
  const fit = await client.fit("y ~ 0 + flag", { flag: [false, false, true, true, null], y: [1, 3, 4, 6, 9] });
  assert.deepEqual(
    fit.summaries[0].coefficients.map((c) => c.estimate?.toFixed(6)),
    ["2.000000", "5.000000"],
  );
});

test("a copy rolls back, and scores keep their rows however they are cut", async (t) => {
  const client = (await new Server(t).start()).connect({ messageBytes: 64 });
  const data = line(20);
  await client.fit("y ~ x", data, { modelId: "line" });
  await client.copy("saved", "line");
  await client.fit(undefined, { x: [1], y: [1e9] }, { modelId: "line", ifExists: IfExists.ADD });
  const { model } = await client.copy("line", "saved", { ifExists: IfExists.REPLACE });
  const scores = await client.predict("line", data, { score: true });
  assert.deepEqual([model?.rows, scores.uid, scores.zScores.length], [20n, model?.uid, 20]);
  data.y.forEach((y, row) => assertClose(scores.values[row] + scores.residuals[row], y));
});

test("a history by calendar months has each step's forecast error", async (t) => {
  const client = (await new Server(t).start()).connect();
  const data = { at: ["2024-01-31", "2024-02-01", "2024-03-31"].map((day) => new Date(day)), y: [1, 3, 8] };
  await client.fit({ formula: "y ~ 1", time: { column: "at", months: 1 } }, data, { modelId: "mean" });
  const steps = [];
  for await (const { step, forecast } of client.history("mean"))
    steps.push([new Date(step!.start * 1000).getUTCMonth(), forecast?.bias]);
  assert.deepEqual(steps, [
    [0, undefined],
    [1, 2],
    [2, 6],
  ]);
});

test("a logistic fit of booleans, however they are cut", async (t) => {
  const client = (await new Server(t).start()).connect({ messageBytes: 8 });
  const fit = await client.fit({ formula: "won ~ 1", loss: Loss.LOGISTIC }, { won: [true, true, false, true] });
  assertClose(fit.summaries[0].coefficients[0].estimate, Math.log(3), 1e-8);
});

test("numbers as text make no levels of objects, and stray text costs a prediction only its row", async (t) => {
  const client = (await new Server(t).start()).connect();
  const rows = [1, 3, 2, 5].map((y, i) => ({ x: `${i + 1}.0`, y }));
  await assert.rejects(client.fit("y ~ x", rows), { message: /numbers or datetimes as text/ });
  await client.fit("y ~ I(x)", rows, { modelId: "line" });
  const { values, problems } = await client.predict("line", [{ x: 10 }, { x: "n/a" }, { x: true }]);
  assertClose(values[0], 11);
  assertClose(values[2], 1.1);
  assert.match(problems[0].message, /"n\/a"/);
});
