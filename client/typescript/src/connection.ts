import { create, fromBinary, type MessageInitShape, type MessageShape, toBinary } from "@bufbuild/protobuf";
import * as grpc from "@grpc/grpc-js";
import { once } from "node:events";

import { fromStatus } from "./errors.js";
import { RegressionService } from "./gen/gramian/v1/service_pb.js";
import { withJson } from "./json.js";
import { checkKeys, checkMessage } from "./settings.js";

type Methods = typeof RegressionService.method;

/** An RPC's name, such as "getModel". */
export type Method = keyof Methods;
export type UnaryMethod = { [M in Method]: Methods[M]["methodKind"] extends "unary" ? M : never }[Method];
export type Request<M extends Method> = MessageInitShape<Methods[M]["input"]>;
export type Response<M extends Method> = MessageShape<Methods[M]["output"]>;

export interface ConnectionOptions {
  /** Sent with every call as a bearer token. */
  token?: string;
  /** `true` trusts Node's authorities. `cert` and `key` are for mutual TLS. Each is PEM. */
  tls?: boolean | { ca?: Buffer; cert?: Buffer; key?: Buffer };
  /** Allows a token without TLS to another machine, for a mesh that encrypts the traffic itself. */
  cleartextToken?: boolean;
}

export interface CallOptions {
  /** Cancels the call, which then throws the signal's reason. */
  signal?: AbortSignal;
}

const local = /^(unix:|(dns:(\/\/\/)?)?(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$)/;

/** Every RPC of the API as it is: no cutting and no retries. */
export class Connection {
  readonly #channel: grpc.Client;
  readonly #headers = new grpc.Metadata();

  constructor(address: string, { token, tls, cleartextToken }: ConnectionOptions = {}) {
    if (token) {
      if (!tls && !cleartextToken && !local.test(address)) {
        throw new Error(`the token would travel to ${address} unencrypted: set tls, or cleartextToken`);
      }
      // gRPC's own refusal would quote the token.
      if (/[^!-~]/.test(token)) throw new Error("the token holds a space, a line break or a character outside ASCII");
      this.#headers.set("authorization", `Bearer ${token}`);
    }
    if (tls && tls !== true) checkKeys(tls, ["ca", "cert", "key"], "tls");
    const { ca, cert, key } = typeof tls === "object" ? tls : {};
    const credentials = tls ? grpc.credentials.createSsl(ca, key, cert) : grpc.credentials.createInsecure();
    this.#channel = new grpc.Client(address, credentials, {
      "grpc.max_receive_message_length": -1,
      // gRPC would send even these through http_proxy, which may be another machine.
      "grpc.enable_http_proxy": local.test(address) ? 0 : 1,
      // Without pings, a call to a machine that lost power waits for hours.
      "grpc.keepalive_time_ms": 30_000,
      // gRPC's own pauses grow to two minutes, long after a server has restarted.
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 2000,
    });
  }

  /** Makes a unary call. */
  async call<M extends UnaryMethod>(method: M, request: Request<M>, options?: CallOptions): Promise<Response<M>> {
    return single(this.stream(method, [request], options));
  }

  /**
   * Makes a call of any shape, sending while the responses are read. An error
   * from `requests` abandons the call, and the server commits no half of a fit or an import.
   */
  async *stream<M extends Method>(
    method: M,
    requests: Iterable<Request<M>> | AsyncIterable<Request<M>>,
    options: CallOptions = {},
  ): AsyncGenerator<Response<M>> {
    checkKeys(options, ["signal"], "a call");
    const { signal } = options;
    signal?.throwIfAborted();
    const { name, input, output } = RegressionService.method[method];
    const call = this.#channel.makeBidiStreamRequest(
      `/${RegressionService.typeName}/${name}`,
      (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength),
      (bytes) => withJson(output, fromBinary(output, bytes)),
      this.#headers.clone(),
    );
    const ended = new AbortController();
    const end = (reason?: unknown): void => {
      ended.abort(reason);
      call.cancel();
    };
    const send = async (): Promise<void> => {
      for await (const request of method === "fitStream" ? sealed(requests) : requests) {
        ended.signal.throwIfAborted();
        checkMessage(input, request, method);
        if (call.write(toBinary(input, create(input, request)))) continue;
        // The wait fails when the call does, and then the reader says why.
        if (!(await once(call, "drain", { signal: ended.signal }).catch(() => false))) return;
      }
      if (!ended.signal.aborted) call.end();
    };
    call.on("error", () => {}); // cancelling raises one after the reader has left
    signal?.addEventListener("abort", () => end(signal.reason), { signal: ended.signal });
    send().catch(end);
    try {
      for await (const response of call) yield response as Response<M>;
    } catch (error) {
      ended.signal.throwIfAborted();
      throw fromStatus(error as grpc.ServiceError);
    } finally {
      end();
    }
  }

  /** Ends the connection. Close writers first. */
  close(): void {
    this.#channel.close();
  }
}

// Node ends a stream before it resets it. `more` lets the server tell an abandoned
// stream from a whole one at once, and through any proxy.
async function* sealed(requests: Iterable<object> | AsyncIterable<object>): AsyncGenerator<object> {
  for await (const request of requests) yield { ...request, more: true };
  yield {};
}

/** Reads a call that has one response to its end. */
export async function single<T>(responses: AsyncIterable<T>): Promise<T> {
  const all: T[] = [];
  for await (const response of responses) all.push(response);
  if (all.length !== 1) throw new Error(`the server sent ${all.length} responses where one was due`);
  return all[0];
}
