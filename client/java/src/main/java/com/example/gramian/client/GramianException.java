package com.example.gramian.client;

import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import java.nio.channels.ClosedChannelException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntUnaryOperator;

/** A call that was refused or that failed. Its message is the server's sentence. */
public final class GramianException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Status.Code code;
  private final ErrorInfo info;

  private GramianException(Status.Code code, String message, ErrorInfo info, Throwable cause) {
    super(message, cause);
    this.code = code;
    this.info = info;
  }

  /** Decodes an error from gRPC, such as one that {@link GramianClient#stub} threw. */
  public static GramianException from(Throwable error) {
    if (error instanceof GramianException decoded) {
      return decoded;
    }
    Status status = Status.fromThrowable(error);
    String message = Objects.requireNonNullElse(status.getDescription(), error.toString());
    ErrorInfo info = ErrorInfo.getDefaultInstance();
    com.google.rpc.Status details = StatusProto.fromThrowable(error);
    if (details != null) {
      for (Any detail : details.getDetailsList()) {
        try {
          info = detail.is(ErrorInfo.class) ? detail.unpack(ErrorInfo.class) : info;
        } catch (InvalidProtocolBufferException e) {
          error.addSuppressed(e);
        }
      }
    }
    // Netty reports a write to a connection that has just broken as UNKNOWN.
    Status.Code code = status.getCause() instanceof ClosedChannelException ? Status.Code.UNAVAILABLE : status.getCode();
    return new GramianException(code, message, info, error);
  }

  /** Returns the gRPC status code. */
  public Status.Code code() {
    return code;
  }

  /** Returns a stable reason, such as "MODEL_NOT_FOUND", or "" when the connection failed. */
  public String reason() {
    return info.getReason();
  }

  /** Returns details such as "column", "row" and "limit". Rows count from 0 in the caller's data. */
  public Map<String, String> metadata() {
    return info.getMetadataMap();
  }

  /** Keeps the thread's interrupt, and reports it as gRPC's blocking calls do. */
  static GramianException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return from(Status.CANCELLED.withDescription("interrupted").withCause(cause).asException());
  }

  /**
   * Returns a copy that names a row of the caller's data, where this names one of a message.
   *
   * @param start gives the first row of the stream's nth message
   */
  GramianException relocate(IntUnaryOperator start) {
    if (!metadata().containsKey("row")) {
      return new GramianException(code, getMessage(), info, getCause());
    }
    Map<String, String> details = new HashMap<>(metadata());
    int message = Integer.parseInt(Objects.requireNonNullElse(details.remove("batch"), "0"));
    int row = start.applyAsInt(message) + Integer.parseInt(details.get("row"));
    String cause = Objects.requireNonNullElse(details.remove("cause"), getMessage());
    details.put("row", Integer.toString(row));
    ErrorInfo moved = info.toBuilder().clearMetadata().putAllMetadata(details).build();
    return new GramianException(code, "row " + row + ": " + cause, moved, getCause());
  }
}
