import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import {
  GramianError,
  Interval,
  type PartialFitResponse,
  ReasonSchema,
  status,
  type Summary,
  type Value,
} from "../src/index.js";
import { assertClose, Server } from "./server.js";

type Columns = Record<string, Value[]>;
type Counts = { rows: number; skipped_rows: number };

const answers = JSON.parse(readFileSync(new URL("../../../testdata/answers.json", import.meta.url), "utf8")) as {
  relative_tolerance: number;
  formula: string;
  data: Columns;
  summary: Counts &
    Record<"residual_df" | "sigma" | "r_squared", number> & {
      coefficients: { name: string; estimate: number; std_error: number; p_value: number }[];
    };
  partial_fit: { batches: (Counts & { first: number; end: number })[]; restart_after: number };
  predict: Record<"values" | "std_errors" | "lower" | "upper", (number | null)[]> & {
    data: Columns;
    problems: { row: number; reason: string }[];
  };
  error: Record<"formula" | "code" | "reason" | "message_contains", string> & {
    data: Columns;
    metadata: Record<string, string>;
  };
};

function assertAll(actual: (number | undefined)[], expected: (number | null)[]) {
  assert.equal(actual.length, expected.length);
  expected.forEach((value, i) => assertClose(actual[i], value, answers.relative_tolerance));
}

function assertSummary(summaries: Summary[]) {
  assert.equal(summaries.length, 1);
  const [got, want] = [summaries[0], answers.summary];
  assertAll(
    [Number(got.rows), Number(got.skippedRows), got.residualDf, got.sigma, got.rSquared],
    [want.rows, want.skipped_rows, want.residual_df, want.sigma, want.r_squared],
  );
  assert.deepEqual(
    got.coefficients.map((c) => c.name),
    want.coefficients.map((c) => c.name),
  );
  assertAll(
    got.coefficients.flatMap((c) => [c.estimate, c.stdError, c.pValue]),
    want.coefficients.flatMap((c) => [c.estimate, c.std_error, c.p_value]),
  );
}

// The answers must not depend on how the rows are cut.
for (const [name, messageBytes] of Object.entries({ "one message": undefined, "a message for each row": 1 })) {
  test(`Fit and Predict in ${name}`, async (t) => {
    const client = (await new Server(t).start()).connect({ messageBytes });
    assertSummary((await client.fit(answers.formula, answers.data, { modelId: "plots" })).summaries);

    const want = answers.predict;
    const got = await client.predict("plots", want.data, { interval: Interval.PREDICTION });
    assertAll(got.values, want.values);
    assertAll(got.stdErrors, want.std_errors);
    assertAll(got.lower, want.lower);
    assertAll(got.upper, want.upper);
    assert.deepEqual(
      got.problems.map((p) => ({ row: Number(p.row), reason: ReasonSchema.value[p.reason].name })),
      want.problems,
    );
  });

  test(`an error in ${name}`, async (t) => {
    const client = (await new Server(t).start()).connect({ messageBytes });
    const want = answers.error;
    await assert.rejects(client.fit(want.formula, want.data), (error) => {
      assert(error instanceof GramianError);
      assert.deepEqual([status[error.code], error.reason], [want.code, want.reason]);
      for (const [key, value] of Object.entries(want.metadata)) assert.equal(error.metadata[key], value);
      assert(error.message.includes(want.message_contains), error.message);
      assert.deepEqual(error.message.match(/(row|batch) \d+/g), [`row ${want.metadata.row}`]);
      return true;
    });
  });
}

test("PartialFit across a kill and a restart", async (t) => {
  const server = await new Server(t).start();
  const client = server.connect();
  const { batches, restart_after } = answers.partial_fit;
  const acks: PartialFitResponse[] = [];
  const writer = client.partialFit("plots", { spec: answers.formula, onAck: (ack) => acks.push(ack) });
  for (const [i, { first, end }] of batches.entries()) {
    if (i === restart_after) {
      await writer.flush();
      await server.kill();
    }
    await writer.write(
      Object.fromEntries(Object.entries(answers.data).map(([name, v]) => [name, v.slice(first, end)])),
    );
  }
  await server.start();
  await writer.close();

  assert.deepEqual(
    acks.map((ack) => [Number(ack.rows), Number(ack.skippedRows)]),
    batches.map((batch) => [batch.rows, batch.skipped_rows]),
  );
  const summaries = [];
  for await (const summary of client.summaries("plots")) summaries.push(summary);
  assertSummary(summaries);
});
