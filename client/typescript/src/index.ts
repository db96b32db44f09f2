export { status } from "@grpc/grpc-js";

export {
  Client,
  type ClientOptions,
  type CopyOptions,
  type EffectsOptions,
  type FitOptions,
  type HistoryOptions,
  type PredictOptions,
  type SqlOptions,
  type SummaryOptions,
} from "./client.js";
export type { CallOptions, Method, Request, Response } from "./connection.js";
export { GramianError } from "./errors.js";
export { type Data, type Spec, table, tables, type Value } from "./frame.js";
export type { BatchKey, Writer, WriterOptions } from "./writer.js";

export * from "./gen/gramian/v1/model_pb.js";
export * from "./gen/gramian/v1/service_pb.js";
export * from "./gen/gramian/v1/summary_pb.js";
export * from "./gen/gramian/v1/table_pb.js";
