package com.example.gramian.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.example.gramian.v1.CopyModelRequest;
import com.example.gramian.v1.FitRequest;
import com.example.gramian.v1.IfExists;
import com.example.gramian.v1.Position;
import io.grpc.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BatchWriterTest extends WithServer {
  private GramianClient direct;

  @BeforeEach
  void setUp() throws Exception {
    start();
    direct = connect(settings());
  }

  /** Sets up a writer that puts 10 rows of a line in each batch. */
  private BatchWriter.Builder writer(String target) {
    return connect(GramianClient.to(target).messageBytes(160)).partialFit("line").formula("y ~ x");
  }

  @ParameterizedTest
  @CsvSource({"3, 1000000", "1000, 700"})
  void lostAcknowledgementsFillTheWindowAndCountOnce(int batches, long bytes) throws Exception {
    List<Boolean> duplicates = new ArrayList<>();
    try (Relay relay = new Relay(address)) {
      BatchWriter writer =
          writer(relay.address()).window(batches, bytes).onAck(ack -> duplicates.add(ack.getDuplicate())).open();
      writer.write(line(10));
      writer.flush();
      relay.loseReplies();
      CompletableFuture<Void> write = CompletableFuture.runAsync(() -> writer.write(line(50)));
      awaitRows(direct, 40);
      assertFalse(write.isDone());
      relay.cut();
      write.get();
      writer.close();
      assertThrows(IllegalStateException.class, () -> writer.write(line(1)));
    }
    assertEquals(List.of(false, true, true, true, false, false), duplicates);
    assertEquals(60, model(direct).getRows());
  }

  @Test
  void aResendNeverFeedsAModelThatWasReplaced() throws Exception {
    try (Relay relay = new Relay(address)) {
      BatchWriter writer = writer(relay.address()).open();
      writer.write(line(10));
      writer.flush();
      relay.loseReplies();
      writer.write(line(10));
      awaitRows(direct, 20);
      FitRequest.Builder replace = FitRequest.newBuilder().setModelId("line").setSpec(model(direct).getSpec());
      direct.fit(replace.setIfExists(IfExists.IF_EXISTS_REPLACE).build(), line(7));
      relay.cut();
      assertEquals("MODEL_REPLACED", assertThrows(GramianException.class, writer::close).reason());
    }
    assertEquals(7, model(direct).getRows());
  }

  @Test
  void thousandsOfBatchesCountOnceWhileTheServerIsKilledAndStopped() throws Exception {
    Semaphore acks = new Semaphore(0);
    try (BatchWriter writer = writer(address).window(256, 1 << 20).onAck(ack -> acks.release()).open()) {
      CompletableFuture<Void> write = CompletableFuture.runAsync(() -> writer.write(line(30_000)));
      acks.acquire(100);
      kill();
      start();
      acks.acquire(900);
      stop();
      start();
      write.get();
    }
    assertEquals(2000, acks.availablePermits());
    assertEquals(30_000, model(connect(settings())).getRows());
  }

  @Test
  void batchesCountOnceWhileTheConnectionKeepsBreaking() throws Exception {
    Semaphore acks = new Semaphore(0);
    try (Relay relay = new Relay(address);
        BatchWriter writer = writer(relay.address()).window(8, 1 << 20).onAck(ack -> acks.release()).open()) {
      CompletableFuture<Void> write = CompletableFuture.runAsync(() -> writer.write(line(6000)));
      write.whenComplete((nothing, error) -> acks.release(600));
      while (!write.isDone()) {
        acks.acquire(20);
        relay.cut();
      }
      write.get();
    }
    assertEquals(6000, model(direct).getRows());
  }

  @Test
  void aRefusalNamesTheCallersRowAfterEveryEarlierBatch() {
    double[] y = new double[1000];
    y[873] = Double.POSITIVE_INFINITY;
    AtomicInteger acks = new AtomicInteger();
    GramianException refusal = assertThrows(GramianException.class, () -> {
      try (BatchWriter writer = writer(address).onAck(ack -> acks.incrementAndGet()).open()) {
        writer.write(new Data().numbers("x", new double[1000]).numbers("y", y));
        writer.flush();
      }
    });
    assertEquals(List.of("BAD_VALUE", "873"), List.of(refusal.reason(), refusal.metadata().get("row")));
    assertEquals(87, acks.get());
    assertEquals(870, model(direct).getRows());
  }

  @Test
  void theCallersIdsAndPositionsCountOnceAcrossWriters() {
    for (int run = 0; run < 2; run++) {
      try (BatchWriter writer = writer(address).open()) {
        writer.writeBatch(line(30), "monday");
        writer.writeBatch(line(5), Position.newBuilder().setSource("orders/0").setEnd(5).build());
      }
    }
    assertEquals(35, model(direct).getRows());
  }

  private static void writeAt(BatchWriter writer, String source, long first) {
    writer.writeBatch(line(10), Position.newBuilder().setSource(source).setFirst(first).setEnd(first + 10).build());
    writer.flush();
  }

  @Test
  void aWriterLearnsOfARollbackThoughItHasReconnected() throws Exception {
    try (BatchWriter writer = writer(address).open()) {
      writeAt(writer, "a", 0);
      direct.copy(CopyModelRequest.newBuilder().setModelId("saved").setSourceId("line").build());
      writeAt(writer, "b", 0);
    }
    var rollback = CopyModelRequest.newBuilder().setModelId("line").setSourceId("saved");
    rollback.setIfExists(IfExists.IF_EXISTS_REPLACE).setUid(model(direct).getUid());
    String uid = direct.copy(rollback.build()).getModel().getUid();
    try (Relay relay = new Relay(address)) {
      BatchWriter unaware = writer(relay.address()).open();
      writeAt(unaware, "a", 10);
      relay.cut();
      assertEquals("POSITION_SKIPS", assertThrows(GramianException.class, () -> writeAt(unaware, "b", 10)).reason());
    }
    try (BatchWriter informed = writer(address).uid(uid).open()) {
      writeAt(informed, "b", 10);
    }
    assertEquals("MODEL_REPLACED", assertThrows(GramianException.class, () -> direct.copy(rollback.build())).reason());
    assertEquals(30, model(direct).getRows());
  }

  @Test
  void aWriterStopsAtItsCallbacksErrorAndWhenItsRetriesRunOut() throws Exception {
    RuntimeException broken = new RuntimeException("the callback broke");
    BatchWriter listener = writer(address).onAck(ack -> {
      throw broken;
    }).open();
    listener.write(line(5));
    assertEquals(broken, assertThrows(IllegalStateException.class, listener::close).getCause());

    kill();
    BatchWriter impatient = writer(address).retryFor(Duration.ofMillis(100)).open();
    impatient.write(line(5));
    assertEquals(Status.Code.UNAVAILABLE, assertThrows(GramianException.class, impatient::close).code());
  }
}
