package gramian.spark;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A process that answers one task at a time. It ends when its input does, however this JVM ends. */
final class Worker {
  private static final ConcurrentLinkedQueue<Worker> IDLE = new ConcurrentLinkedQueue<Worker>();

  final DataOutputStream requests;
  private final DataInputStream replies;
  private final Process process;

  private Worker(Process process) {
    this.process = process;
    requests = new DataOutputStream(process.getOutputStream());
    replies = new DataInputStream(process.getInputStream());
  }

  /** Returns an idle one, or else starts one that uses so many cores. */
  static Worker take(String[] command, int cores) throws IOException {
    for (Worker idle = (Worker) IDLE.poll(); idle != null; idle = (Worker) IDLE.poll()) {
      if (idle.process.isAlive()) {
        return idle;
      }
    }
    ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().put("GOMAXPROCS", Integer.toString(cores));
    return new Worker(builder.start());
  }

  void send(byte[] data) throws IOException {
    requests.writeInt(data.length);
    requests.write(data);
  }

  /** Ends a request, and waits for its answer. The worker is then idle. */
  byte[] finish() throws IOException {
    requests.flush();
    byte[] answer = new byte[replies.readInt()];
    replies.readFully(answer);
    IDLE.add(this);
    return answer;
  }

  /** Is for a request that has failed, and may be half sent. */
  void kill() {
    process.destroyForcibly();
  }
}
