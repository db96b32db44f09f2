package com.example.gramian.client;

import com.example.gramian.v1.ModelSpec;
import com.example.gramian.v1.PartialFitRequest;
import com.example.gramian.v1.PartialFitResponse;
import com.example.gramian.v1.Position;
import com.example.gramian.v1.RegressionServiceGrpc;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Adds batches to a model. When the connection breaks, it sends again what was not acknowledged,
 * under the same ids and uid, so each batch counts once. It is safe for concurrent use.
 *
 * <p>Any other failure stops the writer, and every later call throws it. Batches acknowledged
 * before it are counted. After a refusal the others are not; when the retries run out, they may be.
 */
public final class BatchWriter implements AutoCloseable {
  /** The settings of a writer, from {@link GramianClient#partialFit}. */
  public static final class Builder {
    private final ManagedChannel channel;
    private final int messageBytes;
    private final PartialFitRequest.Builder settings;
    private Consumer<PartialFitResponse> onAck = ack -> {};
    private int window = 1024;
    private long windowBytes = 64 << 20;
    private Duration retryFor = Duration.ofMinutes(5);

    Builder(ManagedChannel channel, int messageBytes, String modelId) {
      this.channel = channel;
      this.messageBytes = messageBytes;
      this.settings = PartialFitRequest.newBuilder().setModelId(modelId);
    }

    /** Sets a spec of nothing but a formula. */
    public Builder formula(String formula) {
      return spec(ModelSpec.newBuilder().setFormula(formula).build());
    }

    /** Sets the spec that creates the model if it is missing, and must otherwise equal its own. */
    public Builder spec(ModelSpec spec) {
      settings.setSpec(spec);
      return this;
    }

    /**
     * Sets the uid that the model must have. Default: that of the first acknowledgement. Only with it may
     * a log skip ahead after the model has been replaced or rolled back.
     */
    public Builder uid(String uid) {
      settings.setUid(uid);
      return this;
    }

    /** Calls {@code onAck} for each durable batch, in order, on another thread. It must not use the writer. */
    public Builder onAck(Consumer<PartialFitResponse> onAck) {
      this.onAck = onAck;
      return this;
    }

    /** Bounds what may await acknowledgement. Default: 1,024 batches and 64 MiB. */
    public Builder window(int batches, long bytes) {
      window = batches;
      windowBytes = bytes;
      return this;
    }

    /** Sets how long to go on resending while nothing is acknowledged. Default: 5 minutes. */
    public Builder retryFor(Duration retryFor) {
      this.retryFor = retryFor;
      return this;
    }

    /** Starts the writer. Close it. */
    public BatchWriter open() {
      BatchWriter writer = new BatchWriter(this);
      Thread thread = new Thread(writer::run, "gramian-writer");
      thread.setDaemon(true);
      thread.start();
      return writer;
    }
  }

  private record Batch(PartialFitRequest request, int start) {}

  private final ManagedChannel channel;
  private final int messageBytes;
  private final Consumer<PartialFitResponse> onAck;
  private final int window;
  private final long windowBytes;
  private final Outage outage;

  // The lock guards every field below it.
  private final Object lock = new Object();
  private final PartialFitRequest.Builder settings;
  private final Deque<Batch> sent = new ArrayDeque<>();
  private final Deque<Batch> unsent = new ArrayDeque<>();
  private long written;
  private long acknowledged;
  private long pendingBytes;
  private boolean closing;
  private boolean stopped;
  private RuntimeException failure;

  private BatchWriter(Builder builder) {
    channel = builder.channel;
    messageBytes = builder.messageBytes;
    onAck = builder.onAck;
    window = builder.window;
    windowBytes = builder.windowBytes;
    outage = new Outage(channel, builder.retryFor);
    settings = builder.settings.clone();
  }

  /**
   * Queues data of any size, waiting only for room in the window. Large data becomes several
   * batches, of which a refusal leaves the earlier ones counted.
   */
  public void write(Data data) {
    data.cut(messageBytes)
        .forEach(piece -> enqueue(piece, PartialFitRequest.newBuilder().setBatchId(UUID.randomUUID().toString())));
  }

  /** Queues data as one batch, never cut, that counts once across restarts of the caller too. */
  public void writeBatch(Data data, String batchId) {
    if (batchId.isEmpty()) {
      throw new IllegalArgumentException("the batch id is empty, so a resend would count twice");
    }
    enqueue(data.whole(), PartialFitRequest.newBuilder().setBatchId(batchId));
  }

  /** Queues data as one batch, never cut, at its position in a log. */
  public void writeBatch(Data data, Position position) {
    enqueue(data.whole(), PartialFitRequest.newBuilder().setPosition(position));
  }

  /** Waits until everything written so far is acknowledged. */
  public void flush() {
    synchronized (lock) {
      long goal = written;
      await(() -> acknowledged >= goal);
    }
  }

  /** Flushes, and ends the stream. */
  @Override
  public void close() {
    synchronized (lock) {
      closing = true;
      lock.notifyAll();
      await(() -> stopped);
    }
  }

  private void enqueue(Data.Piece piece, PartialFitRequest.Builder key) {
    PartialFitRequest request = key.setTable(piece.table()).build();
    int bytes = request.getSerializedSize();
    synchronized (lock) {
      await(() -> pending() == 0 || pending() < window && pendingBytes + bytes <= windowBytes);
      if (closing) {
        throw new IllegalStateException("the writer is closed");
      }
      unsent.add(new Batch(request, piece.start()));
      written++;
      pendingBytes += bytes;
      lock.notifyAll();
    }
  }

  private long pending() {
    return written - acknowledged;
  }

  /** Waits, holding the lock, until {@code ready} or a failure. */
  private void await(BooleanSupplier ready) {
    try {
      while (failure == null && !ready.getAsBoolean()) {
        lock.wait();
      }
    } catch (InterruptedException e) {
      throw GramianException.interrupted(e);
    }
    // A new exception each time, since try-with-resources cannot suppress one with itself.
    if (failure instanceof GramianException refusal) {
      // The server acknowledges every batch before the one that it refuses.
      throw refusal.relocate(message -> unsent.isEmpty() ? 0 : unsent.peek().start());
    }
    if (failure != null) {
      throw new IllegalStateException("the writer has stopped: " + failure, failure);
    }
  }

  /** Opens a stream whenever there is something to send. */
  private void run() {
    RuntimeException cause = null;
    try {
      while (awaitWork()) {
        GramianException error = new Attempt().run();
        if (error != null) {
          outage.await(error);
        }
      }
    } catch (RuntimeException | Error e) {
      cause = e instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(e);
    }
    synchronized (lock) {
      failure = failure == null ? cause : failure;
      stopped = true;
      lock.notifyAll();
    }
  }

  private boolean awaitWork() {
    synchronized (lock) {
      await(() -> pending() > 0 || closing);
      return pending() > 0;
    }
  }

  /** One stream. The window bounds what gRPC buffers for it. */
  private final class Attempt implements StreamObserver<PartialFitResponse> {
    private GramianException ending;

    /** Sends until the stream ends, and returns why, or null if nothing was at stake. */
    GramianException run() {
      StreamObserver<PartialFitRequest> requests = RegressionServiceGrpc.newStub(channel).partialFit(this);
      PartialFitRequest first;
      synchronized (lock) {
        first = settings.build();
      }
      for (Batch batch; (batch = take()) != null; first = PartialFitRequest.getDefaultInstance()) {
        requests.onNext(first.toBuilder().mergeFrom(batch.request()).build());
      }
      requests.onCompleted();
      synchronized (lock) {
        await(() -> ending != null);
        while (!sent.isEmpty()) {
          unsent.addFirst(sent.removeLast());
        }
        return pending() > 0 ? ending : null;
      }
    }

    private Batch take() {
      synchronized (lock) {
        await(() -> ending != null || closing || !unsent.isEmpty());
        if (ending != null || unsent.isEmpty()) {
          return null;
        }
        sent.add(unsent.remove());
        return sent.getLast();
      }
    }

    @Override
    public void onNext(PartialFitResponse ack) {
      try {
        acknowledge(ack);
      } catch (RuntimeException e) {
        synchronized (lock) {
          failure = e;
          lock.notifyAll();
        }
        throw e; // makes gRPC cancel the call
      }
    }

    private void acknowledge(PartialFitResponse ack) {
      synchronized (lock) {
        if (sent.isEmpty() || !sent.peek().request().getBatchId().equals(ack.getBatchId())) {
          throw new IllegalStateException("the server acknowledged batch \"" + ack.getBatchId() + "\" out of turn");
        }
      }
      // The batch is still pending here, so flush returns only after onAck has.
      onAck.accept(ack);
      synchronized (lock) {
        pendingBytes -= sent.remove().request().getSerializedSize();
        acknowledged++;
        if (settings.getUid().isEmpty()) {
          settings.setUid(ack.getUid()).setResumed(true);
        }
        outage.end();
        lock.notifyAll();
      }
    }

    @Override
    public void onError(Throwable error) {
      synchronized (lock) {
        ending = GramianException.from(error);
        lock.notifyAll();
      }
    }

    @Override
    public void onCompleted() {
      onError(Status.UNAVAILABLE.withDescription("the server ended the stream before its last acknowledgement").asException());
    }
  }
}
