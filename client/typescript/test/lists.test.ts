import assert from "node:assert/strict";
import { test } from "node:test";

import { Dialect } from "../src/index.js";
import { assertClose, Server } from "./server.js";

// The means are 2, 30 and 7, and x is 0 on average in each.
const shops = { shop: ["a", "a", "b", "b", "c", "c"], x: [-1, 1, -1, 1, -1, 1], y: [1, 3, 28, 32, 6, 8] };

test("effects cross pages", async (t) => {
  const client = (await new Server(t).start()).connect();
  await client.fit("y ~ x | shop", shops, { modelId: "m" });
  const levels = [];
  for await (const level of client.effects("m", { name: "shop", pageSize: 2 })) levels.push(level);
  assert.deepEqual(
    levels.map(({ level }) => level),
    [["a"], ["b"], ["c"]],
  );
  levels.forEach(({ estimates }, i) => assertClose(estimates[0], [2, 30, 7][i], 1e-10));
});

test("chosen fields come as tables, in the order asked for", async (t) => {
  const client = (await new Server(t).start()).connect();
  await client.fit({ formula: "y ~ 1", groupBy: ["shop"] }, shops, { modelId: "m" });
  const order = { orderBy: "estimate((Intercept))", descending: true, pageSize: 2 };
  const means = [];
  for await (const { columns } of client.summaryTables("m", ["estimate"], order)) means.push(...columns[1].numbers);
  assert.deepEqual(means, [30, 7, 2]);
});

test("sql selects from the table that is named", async (t) => {
  const client = (await new Server(t).start()).connect();
  await client.fit("y ~ x | shop", shops, { modelId: "m" });
  assert.match(await client.sql("m", "offers", Dialect.SQLITE), /SELECT.*prediction.*FROM "offers"/s);
});
