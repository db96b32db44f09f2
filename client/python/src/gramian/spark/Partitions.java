package gramian.spark;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.storage.StorageLevel;

/**
 * The rows of one fit, as the driver sees them. Janino compiles these classes, so they have no
 * lambdas and no try-with-resources, and cast what a generic method returns.
 */
public final class Partitions {
  private Execution execution;
  private RDD<InternalRow> rows;
  private RDD<Object> held;
  private DataType[] types;
  private String[] command;
  private Long[] fingerprints;

  /** Takes the executors' Python, which knows where their wheel has its binary. */
  public void open(final QueryExecution query, String python) throws Throwable {
    StructField[] fields = query.analyzed().schema().fields();
    types = new DataType[fields.length];
    for (int j = 0; j < fields.length; j++) {
      types[j] = fields[j].dataType();
    }
    command = new String[] {python, "-c", "import _gramian_command; _gramian_command.main()", "executor"};
    execution = new Execution(query);
    execution.start();
    rows = (RDD<InternalRow>) execution.call(new Callable<Object>() {
      @Override
      public Object call() {
        return query.toRdd();
      }
    });
    fingerprints = new Long[count()];
  }

  /** Counts the partitions. */
  public int count() {
    return rows.getNumPartitions();
  }

  /**
   * Reads tasks from a file, and leaves their answers in their place, both as spark.proto describes. It returns false
   * if some partition's rows have changed.
   */
  public Object run(final String path, final boolean keep) throws Throwable {
    return execution.call(new Callable<Object>() {
      @Override
      public Object call() throws IOException {
        return Boolean.valueOf(runWave(path, keep));
      }
    });
  }

  boolean runWave(String path, boolean keep) throws IOException {
    if (keep && held == null) {
      held = new Held(rows, types).setName("Gramian's blocks").persist(StorageLevel.MEMORY_ONLY());
    }
    byte[][] tasks = new byte[count()][];
    int[] asked = readTasks(path, tasks);
    List<Object>[] results = new Round(rows, held, types, command, tasks).toJavaRDD().collectPartitions(asked);
    DataOutputStream answers = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(path)));
    try {
      for (int i = 0; i < asked.length; i++) {
        byte[] result = (byte[]) results[i].get(0);
        if (!hasSameRows(asked[i], Long.valueOf(ByteBuffer.wrap(result).getLong()))) {
          return false;
        }
        answers.writeInt(result.length - 8);
        answers.write(result, 8, result.length - 8);
      }
      return true;
    } finally {
      answers.close();
    }
  }

  private boolean hasSameRows(int partition, Long fingerprint) {
    if (fingerprints[partition] == null) {
      fingerprints[partition] = fingerprint;
    }
    return fingerprints[partition].equals(fingerprint);
  }

  /** Returns the partitions that have one. */
  private static int[] readTasks(String path, byte[][] tasks) throws IOException {
    DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(path)));
    int[] asked = new int[tasks.length];
    int count = 0;
    try {
      for (; in.available() > 0; count++) {
        asked[count] = in.readInt();
        tasks[asked[count]] = new byte[in.readInt()];
        in.readFully(tasks[asked[count]]);
      }
    } finally {
      in.close();
    }
    return Arrays.copyOf(asked, count);
  }

  /** Ends the action, and deletes the executors' files. */
  public void close() {
    if (execution == null) {
      return;
    }
    execution.end(new Runnable() {
      @Override
      public void run() {
        release();
      }
    });
  }

  void release() {
    if (held != null && !held.context().isStopped()) {
      held.unpersist(false);
    }
  }
}
