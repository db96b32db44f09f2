import assert from "node:assert/strict";
import { test } from "node:test";

import { type Client, Dialect, IfExists, RegressionService, table } from "../src/index.js";
import { assertClose, rowsOf, Server } from "./server.js";

// The days' means are 2, 30 and 7, their slopes 1, 2 and 1, and x is 0 on average in each.
const days = { day: [0, 0, 1, 1, 2, 2], x: [-1, 1, -1, 1, -1, 1], y: [1, 3, 28, 32, 6, 8] };
const spec = { formula: "y ~ x", time: { column: "day", step: 1 } };
const modelId = "m";
const [mean, slope, totalSquares] = [13, 4 / 3, 904];

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

async function write(client: Client): Promise<void> {
  const settings = {
    modelId: "large",
    ifExists: IfExists.ADD,
    omitSummaries: true,
    position: { source: "log", first: 0n, end: 6n },
  };
  assertClose((await client.fit(spec, days, { modelId })).summaries[0].coefficients[1].estimate, slope);
  assert.deepEqual((await client.fit(spec, days, settings)).summaries, []);
  assert((await client.fit(spec, days, settings)).duplicate);

  const writer = client.partialFit("large");
  await writer.write(days);
  await writer.close();
  assert.equal(await rowsOf(client, "large"), 12);
}

async function read(client: Client): Promise<void> {
  assertClose((await client.predict(modelId, { x: [3] })).values[0], mean + 3 * slope);
  assertClose((await all(client.summaries(modelId)))[0].coefficients[0].estimate, mean);
  assert.match(await client.sql(modelId, "offers", Dialect.SQLITE), /FROM "offers"/);

  const [{ residuals }] = await all(client.stream("diagnose", [{ modelId, table: table(days) }]));
  assertClose(residuals[0], 1 - (mean - slope));

  const [{ columns }] = await all(client.historyTables(modelId, ["estimate(x)"], { options: { window: 1 } }));
  assert.deepEqual(columns[1].numbers.map(Math.round), [1, 2, 1]);

  await client.fit("y ~ x | day", days, { modelId: "effects" });
  assertClose((await all(client.effects("effects")))[1].estimates[0], 30);

  const described = await client.call("describeFormula", { spec: { formula: "y ~ ." }, columns: ["x", "y"] });
  assert.equal(described.formula, "y ~ x");
}

async function compare(client: Client): Promise<void> {
  const fits = [];
  for (const formula of ["y ~ 1", "y ~ x"]) {
    fits.push({ spec: { formula }, summary: (await client.fit(formula, days)).summaries[0] });
  }
  const explained = 6 * slope ** 2;
  assertClose(
    (await client.call("compare", { fits })).tests[0].statistic,
    explained / ((totalSquares - explained) / 4),
  );
}

async function manage(client: Client): Promise<void> {
  assert.equal((await client.copy("copy", modelId)).model?.rows, 6n);
  assert.equal((await client.call("mergeModels", { modelId: "sum", sourceIds: [modelId, "large"] })).model?.rows, 18n);

  const pieces = await all(client.stream("exportModel", [{ modelId }]));
  const [imported] = await all(
    client.stream(
      "importModel",
      pieces.map(({ data }) => ({ modelId: "import", data })),
    ),
  );
  assert.equal(imported.model?.rows, 6n);

  assert.equal((await client.call("updateModel", { modelId, options: { ridge: 2 } })).model?.spec?.options?.ridge, 2);
  assert.equal((await client.call("deleteParts", { modelId, selector: { endTime: 1 } })).removedRows, 2n);
  assert.equal((await client.call("listParts", { modelId })).parts.length, 2);
  await client.call("deleteModel", { modelId });
  const { models } = await client.call("listModels", {});
  assert.deepEqual(
    models.map((model) => model.modelId),
    ["copy", "effects", "import", "large", "sum"],
  );
}

test("the client reaches every call of the service", async (t) => {
  const server = await new Server(t).start();
  const [client, cutting] = [server.connect(), server.connect({ messageBytes: 50 })];
  const spies = [client, cutting].map((each) => t.mock.method(each, "stream"));

  await write(cutting);
  await read(client);
  await compare(client);
  await manage(client);

  const reached = new Set(spies.flatMap((spy) => spy.mock.calls.map((call) => call.arguments[0])));
  assert.deepEqual(reached, new Set(Object.keys(RegressionService.method)));
});
