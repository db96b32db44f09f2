package com.example.gramian.client;

import io.grpc.ManagedChannel;
import io.grpc.Status;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** A run of failed attempts. */
final class Outage {
  private final ManagedChannel channel;
  private final Duration limit;
  private long began;
  private long pauseMillis;

  Outage(ManagedChannel channel, Duration limit) {
    this.channel = channel;
    this.limit = limit;
  }

  /** Pauses before the next attempt, or throws {@code error} if none is due. */
  void await(GramianException error) {
    boolean passing = error.code() == Status.Code.UNAVAILABLE || error.reason().equals("BUSY");
    if (pauseMillis == 0) {
      began = System.nanoTime();
    }
    Duration left = limit.minusNanos(System.nanoTime() - began);
    if (!passing || left.isNegative() || left.isZero() || channel.isShutdown()) {
      throw error;
    }
    // gRPC's own pauses grow to two minutes, long after a server has restarted.
    channel.resetConnectBackoff();
    pauseMillis = Math.min(2 * pauseMillis + 50, 2000);
    Duration pause = Duration.ofMillis(ThreadLocalRandom.current().nextLong(pauseMillis / 2, pauseMillis));
    try {
      Thread.sleep(Collections.min(List.of(pause, left)).toMillis());
    } catch (InterruptedException e) {
      throw GramianException.interrupted(e);
    }
  }

  /** Records that the server answered, so the next outage starts afresh. */
  void end() {
    pauseMillis = 0;
  }
}
