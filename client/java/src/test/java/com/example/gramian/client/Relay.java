package com.example.gramian.client;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;

/** Stands between a client and a server, to lose replies and break connections. */
final class Relay implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 8, InetAddress.getByName("127.0.0.1"));
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final List<Socket> deaf = new CopyOnWriteArrayList<>();

  private interface Work {
    void run() throws IOException;
  }

  Relay(String server) throws IOException {
    background(() -> {
      while (true) {
        Socket near = listener.accept();
        Socket far = new Socket(listener.getInetAddress(), Integer.parseInt(server.split(":")[1]));
        sockets.addAll(List.of(near, far));
        background(() -> copy(near, far, () -> true));
        background(() -> copy(far, near, () -> !deaf.contains(near)));
      }
    });
  }

  String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  /** Affects the connections that are open now. */
  void loseReplies() {
    deaf.addAll(sockets);
  }

  void cut() throws IOException {
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    cut();
  }

  private static void copy(Socket from, Socket to, BooleanSupplier deliver) throws IOException {
    byte[] buffer = new byte[8192];
    for (int n; (n = from.getInputStream().read(buffer)) > 0; ) {
      if (deliver.getAsBoolean()) {
        to.getOutputStream().write(buffer, 0, n);
      }
    }
  }

  private static void background(Work work) {
    new Thread(() -> {
      try {
        work.run();
      } catch (IOException closed) {
        // Closing a socket is how its thread ends.
      }
    }).start();
  }
}
