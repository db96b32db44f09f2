import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";

import { Loss } from "../src/index.js";
import { assertClose, Server } from "./server.js";

/** A logistic model whose odds are 1 in arm a and 3 in arm b, written in two batches. */
async function streamed(t: TestContext) {
  const client = (await new Server(t).start()).connect();
  const writer = client.partialFit("wins", { spec: { formula: "won ~ arm", loss: Loss.LOGISTIC } });
  await writer.write({ arm: ["a", "b", "b"], won: [true, true, true] });
  await writer.write({ arm: ["a", "b", "b"], won: [false, true, false] });
  await writer.close();
  return client;
}

test("a writer feeds a logistic model, and max_staleness lets an earlier fit answer", async (t) => {
  const client = await streamed(t);
  const chance = async (maxStaleness: number) =>
    (await client.predict("wins", { arm: ["b"] }, { options: { maxStaleness } })).values[0];
  assertClose(await chance(0), 3 / 4, 1e-8);
  const writer = client.partialFit("wins");
  await writer.write([{ arm: "b", won: false }]);
  await writer.close();
  assertClose(await chance(3600), 3 / 4, 1e-8);
  assertClose(await chance(0), 3 / 5, 1e-8);
});

test("link answers in log odds", async (t) => {
  const client = await streamed(t);
  assertClose((await client.predict("wins", { arm: ["b"] }, { link: true })).values[0], Math.log(3), 1e-8);
});

test("an export without the rows is a frozen model with the same fit", async (t) => {
  const client = await streamed(t);
  const pieces = [];
  for await (const { data } of client.stream("exportModel", [{ modelId: "wins", omitRows: true }])) pieces.push(data);
  for await (const { model } of client.stream("importModel", [{ modelId: "fit", data: Buffer.concat(pieces) }])) {
    assert.equal(model?.frozen, true);
  }
  assertClose((await client.predict("fit", { arm: ["b"] })).values[0], 3 / 4, 1e-8);
});

test("diagnose without a table answers the kept rows", async (t) => {
  const client = await streamed(t);
  let rows = 0;
  for await (const { table, residuals } of client.stream("diagnose", [{ modelId: "wins", returnRows: true }])) {
    const column = (name: string) => table!.columns.find((c) => c.name === name)!;
    residuals.forEach((residual, row) => {
      const arm = column("arm").strings[column("arm").codes[row]];
      assertClose(residual, column("won").numbers[row] - (arm === "a" ? 1 / 2 : 3 / 4), 1e-8);
      rows++;
    });
  }
  assert.equal(rows, 6);
});
