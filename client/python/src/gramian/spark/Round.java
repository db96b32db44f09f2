package gramian.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import scala.collection.Iterator;
import scala.reflect.ClassTag$;

/** Has one result for each partition: the fingerprint of its rows, and then the answer to its task. */
final class Round extends RDD<Object> {
  private static final long serialVersionUID = 1;

  private final RDD<InternalRow> rows;
  private final RDD<Object> held;
  private final DataType[] types;
  private final String[] command;
  private final transient byte[][] tasks;

  /** Without held rows, each task takes them as Spark computes them. */
  Round(RDD<InternalRow> rows, RDD<Object> held, DataType[] types, String[] command, byte[][] tasks) {
    super(held == null ? (RDD<?>) rows : (RDD<?>) held, ClassTag$.MODULE$.AnyRef());
    this.rows = rows;
    this.held = held;
    this.types = types;
    this.command = command;
    this.tasks = tasks;
  }

  @Override
  public Partition[] getPartitions() {
    Partition[] ofRows = rows.partitions();
    Partition[] partitions = new Partition[ofRows.length];
    for (int i = 0; i < ofRows.length; i++) {
      partitions[i] = new Task(ofRows[i], tasks[i]);
    }
    return partitions;
  }

  @Override
  public Iterator<Object> compute(Partition partition, TaskContext context) {
    try {
      return scala.collection.Iterator$.MODULE$.single((Object) answer((Task) partition, context));
    } catch (IOException e) {
      String advice = "If " + command[0] + " lacks the wheel there, install it, or name another Python in PYSPARK_PYTHON.";
      throw new UncheckedIOException("Gramian's worker failed, and the executor's stderr says why. " + advice, e);
    }
  }

  private byte[] answer(Task task, TaskContext context) throws IOException {
    Held.BlockFile blocks = held == null ? new Held.BlockFile() : (Held.BlockFile) held.iterator(task.ofRows, context).next();
    long fingerprint = blocks.fingerprint;
    Worker worker = Worker.take(command, context.cpus());
    byte[] answer = null;
    try {
      worker.send(task.data);
      if (blocks.file != null) {
        worker.send(blocks.file.getPath().getBytes(StandardCharsets.UTF_8));
      } else {
        worker.send(new byte[0]);
        fingerprint = Blocks.write(rows.iterator(task.ofRows, context), types, worker.requests);
      }
      answer = worker.finish();
    } finally {
      if (answer == null) {
        worker.kill();
      }
    }
    return ByteBuffer.allocate(8 + answer.length).putLong(fingerprint).put(answer).array();
  }

  /** A partition of the rows, and what is asked of it. */
  static final class Task implements Partition {
    private static final long serialVersionUID = 1;

    final Partition ofRows;
    final byte[] data;

    Task(Partition ofRows, byte[] data) {
      this.ofRows = ofRows;
      this.data = data;
    }

    @Override
    public int index() {
      return ofRows.index();
    }

    /** Scala's own classes get this from the trait. */
    public boolean org$apache$spark$Partition$$super$equals(Object other) {
      return this == other;
    }
  }
}
