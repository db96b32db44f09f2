package com.example.gramian.client;

import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.gramian.v1.GetModelRequest;
import com.example.gramian.v1.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test of a subclass the real server, on a temporary store. */
@Timeout(120)
abstract class WithServer {
  @TempDir Path folder;
  String address = "127.0.0.1:0";
  private Process process;
  private final List<GramianClient> clients = new ArrayList<>();

  /** Starts the server, on the same address and store after a kill. */
  void start(String... flags) throws IOException {
    String binary = System.getenv("GRAMIAN_BINARY");
    assertNotNull(binary, "set GRAMIAN_BINARY, or run make test");
    List<String> command = new ArrayList<>(List.of(binary, "serve", "--stop-on-stdin-close"));
    command.addAll(List.of("--listen", address, "--store", folder.resolve("models.db").toString()));
    command.addAll(List.of(flags));
    process = new ProcessBuilder(command).redirectError(log().toFile()).start();
    String line = process.inputReader().readLine();
    assertNotNull(line, "the server did not start: " + Files.readString(log()));
    address = line.replace("listening on ", "");
  }

  Path log() {
    return folder.resolve("log");
  }

  void kill() throws InterruptedException {
    process.destroyForcibly().waitFor();
  }

  /** Lets the server drain, as SIGTERM does. */
  void stop() throws InterruptedException {
    process.destroy();
    process.waitFor();
  }

  GramianClient.Builder settings() {
    return GramianClient.to(address);
  }

  GramianClient connect(GramianClient.Builder settings) {
    GramianClient client = settings.connect();
    clients.add(client);
    return client;
  }

  @AfterEach
  void cleanUp() throws InterruptedException {
    clients.forEach(GramianClient::close);
    if (process != null) {
      kill();
    }
  }

  static Model model(GramianClient client) {
    return client.stub().getModel(GetModelRequest.newBuilder().setModelId("line").build()).getModel();
  }

  static void awaitRows(GramianClient client, long rows) throws InterruptedException {
    for (int tries = 0; model(client).getRows() != rows; tries++) {
      assertTrue(tries < 1000, "the model never had " + rows + " rows");
      Thread.sleep(10);
    }
  }

  /** Returns rows near y = 2x. */
  static Data line(int rows) {
    double[] x = IntStream.rangeClosed(1, rows).asDoubleStream().toArray();
    return new Data().numbers("x", x).numbers("y", DoubleStream.of(x).map(v -> 2 * v + Math.sin(v)).toArray());
  }
}
