import { fromBinary } from "@bufbuild/protobuf";
import { status, type StatusObject } from "@grpc/grpc-js";

import { ErrorInfoSchema, StatusSchema } from "./gen/error_details_pb.js";

/** A call that was refused or that failed. */
export class GramianError extends Error {
  override readonly name = "GramianError";

  constructor(
    /** The gRPC status code. */
    readonly code: status,
    /** Stable, such as "MODEL_NOT_FOUND". Empty when the connection failed. */
    readonly reason: string,
    message: string,
    /** Details such as `column`, `row` and `limit`. Rows count from 0 in the caller's data. */
    readonly metadata: Readonly<Record<string, string>> = {},
  ) {
    super(message);
  }
}

export function fromStatus({ code, details, metadata }: StatusObject): GramianError {
  const [trailer] = metadata.get("grpc-status-details-bin");
  const packed = trailer instanceof Uint8Array ? fromBinary(StatusSchema, trailer).details : [];
  const detail = packed.find((any) => any.typeUrl.endsWith("/google.rpc.ErrorInfo"));
  const info = detail && fromBinary(ErrorInfoSchema, detail.value);
  return new GramianError(code, info?.reason ?? "", details, info?.metadata);
}

/**
 * Restates an error about a row of one message in terms of the caller's data.
 * `start` gives the first row of the stream's nth message.
 */
export function relocate(error: unknown, start: (message: number) => number): unknown {
  if (!(error instanceof GramianError) || !("row" in error.metadata)) return error;
  const { batch = "0", cause = error.message, ...metadata } = error.metadata;
  const row = start(Number(batch)) + Number(metadata.row);
  return new GramianError(error.code, error.reason, `row ${row}: ${cause}`, { ...metadata, row: String(row) });
}

export function badColumn(column: string, fault: string, row?: number): GramianError {
  const place = row === undefined ? "" : `row ${row}: `;
  return new GramianError(status.INVALID_ARGUMENT, "BAD_TABLE", `${place}column ${JSON.stringify(column)} ${fault}`, {
    column,
    ...(row !== undefined && { row: String(row) }),
  });
}
