package gramian.spark;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.apache.spark.Partition;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.storage.BlockManager;
import scala.collection.Iterator;
import scala.reflect.ClassTag$;

/**
 * Each partition's rows, as a file of blocks on one executor. Spark caches only the way to that file. So it sends
 * tasks to where the file is, makes it again if that executor is lost, and closes it when the cache is dropped.
 */
final class Held extends RDD<Object> {
  private static final long serialVersionUID = 1;

  private final RDD<InternalRow> rows;
  private final DataType[] types;

  Held(RDD<InternalRow> rows, DataType[] types) {
    super(rows, ClassTag$.MODULE$.AnyRef());
    this.rows = rows;
    this.types = types;
  }

  @Override
  public Partition[] getPartitions() {
    return rows.partitions();
  }

  @Override
  public Iterator<Object> compute(Partition partition, TaskContext task) {
    File file = (File) blockManager().diskBlockManager().createTempLocalBlock()._2();
    BlockFile held = new BlockFile();
    try {
      held.fingerprint = write(rows.iterator(partition, task), file);
      held.file = file;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      if (held.file == null) {
        file.delete();
      }
    }
    return scala.collection.Iterator$.MODULE$.single((Object) held);
  }

  private long write(Iterator<InternalRow> some, File file) throws IOException {
    OutputStream out = new BufferedOutputStream(new FileOutputStream(file));
    try {
      return Blocks.write(some, types, out);
    } finally {
      out.close();
    }
  }

  /** Janino would load all that SparkEnv's methods name, and Spark may lack some of those classes. */
  private static BlockManager blockManager() {
    try {
      MethodHandles.Lookup lookup = MethodHandles.publicLookup();
      Object env = lookup.findStatic(SparkEnv.class, "get", MethodType.methodType(SparkEnv.class)).invokeWithArguments();
      return (BlockManager) lookup.bind(env, "blockManager", MethodType.methodType(BlockManager.class)).invokeWithArguments();
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  /** A copy that another executor has fetched has no file. */
  static final class BlockFile implements AutoCloseable, Serializable {
    private static final long serialVersionUID = 1;

    transient File file;
    long fingerprint;

    @Override
    public void close() {
      if (file != null) {
        file.delete();
      }
    }
  }
}
