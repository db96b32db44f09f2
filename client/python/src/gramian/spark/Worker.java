package gramian.spark;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A process that answers one task at a time. It ends when it has been idle for a while, or when this JVM ends. */
final class Worker {
  private static final ConcurrentLinkedQueue<Worker> IDLE = new ConcurrentLinkedQueue<Worker>();
  private static final Timer RETIREMENTS = new Timer("gramian-workers", true);
  private static final long IDLE_MILLISECONDS = 30000;

  final DataOutputStream requests;
  private final DataInputStream replies;
  private final Process process;
  private TimerTask retirement;

  private Worker(Process process) {
    this.process = process;
    requests = new DataOutputStream(process.getOutputStream());
    replies = new DataInputStream(process.getInputStream());
  }

  /** Returns an idle one, or else starts one that uses so many cores. */
  static Worker take(String[] command, int cores) throws IOException {
    for (Worker idle = (Worker) IDLE.poll(); idle != null; idle = (Worker) IDLE.poll()) {
      idle.retirement.cancel();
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
    retirement = new TimerTask() {
      @Override
      public void run() {
        if (IDLE.remove(Worker.this)) {
          kill();
        }
      }
    };
    RETIREMENTS.schedule(retirement, IDLE_MILLISECONDS);
    IDLE.add(this);
    return answer;
  }

  /** A worker holds nothing that could be lost. */
  void kill() {
    process.destroyForcibly();
  }
}
