package gramian.spark;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import scala.collection.Iterator;

/** Writes rows as blocks of columns, in the form that server/internal/executor/blocks.go reads. */
final class Blocks {
  private static final int BLOCK_VALUES = 1 << 18;
  private static final int BLOCK_TEXT_BYTES = 1 << 24;
  private static final int LEAST_ROWS = 512;
  private static final int MOST_ROWS = 1 << 14;
  private static final long BASE = Platform.BYTE_ARRAY_OFFSET;
  private static final long ODD = 0x9e3779b97f4a7c15L;

  // The kinds of column. A block has the last as NUMBERS.
  private static final int NUMBERS = 0;
  private static final int INTEGERS = 1;
  private static final int BOOLEANS = 2;
  private static final int TEXTS = 3;
  private static final int MICROSECONDS = 4;

  private final OutputStream out;
  private final Column[] columns;
  private final byte[] word = new byte[8];
  private final int capacity;
  private int rows;
  private int textBytes;

  private Blocks(DataType[] types, OutputStream out) {
    this.out = out;
    capacity = Math.min(Math.max(BLOCK_VALUES / types.length / LEAST_ROWS, 1) * LEAST_ROWS, MOST_ROWS);
    columns = new Column[types.length];
    for (int j = 0; j < types.length; j++) {
      columns[j] = new Column(kindOf(types[j]), capacity);
    }
  }

  private static int kindOf(DataType type) {
    if (type instanceof DoubleType) {
      return NUMBERS;
    }
    if (type instanceof LongType) {
      return INTEGERS;
    }
    if (type instanceof BooleanType) {
      return BOOLEANS;
    }
    return type instanceof StringType ? TEXTS : MICROSECONDS;
  }

  /** Returns a fingerprint of the rows, in which their order plays no part. */
  static long write(Iterator<InternalRow> rows, DataType[] types, OutputStream out) throws IOException {
    Blocks blocks = new Blocks(types, out);
    long fingerprint = 0;
    while (rows.hasNext()) {
      fingerprint += blocks.add((InternalRow) rows.next());
      if (blocks.rows == blocks.capacity || blocks.textBytes > BLOCK_TEXT_BYTES) {
        blocks.flush();
      }
    }
    if (blocks.rows > 0) {
      blocks.flush();
    }
    blocks.writeWord(0);
    return fingerprint;
  }

  /** Returns the row's hash. */
  private long add(InternalRow row) {
    long hash = 1;
    for (int j = 0; j < columns.length; j++) {
      Column column = columns[j];
      long bits = column.kind == NUMBERS ? column.putNumber(rows, row.isNullAt(j) ? Double.NaN : row.getDouble(j)) : addOther(column, row, j);
      hash = Long.rotateLeft(hash, 29) + bits;
    }
    rows++;
    hash = (hash ^ (hash >>> 32)) * ODD;
    return (hash ^ (hash >>> 29)) * ODD;
  }

  /** Returns the value's hash. */
  private long addOther(Column column, InternalRow row, int j) {
    boolean missing = row.isNullAt(j);
    if (column.kind == MICROSECONDS) {
      return column.putNumber(rows, missing ? Double.NaN : seconds(row.getLong(j)));
    }
    if (column.kind == TEXTS) {
      UTF8String text = missing ? UTF8String.EMPTY_UTF8 : row.getUTF8String(j);
      textBytes += column.putText(rows, text);
      return text.hashCode();
    }
    if (missing) {
      column.append(rows);
      return ODD;
    }
    if (column.kind == BOOLEANS) {
      column.values[rows] = (byte) (row.getBoolean(j) ? 1 : 0);
      return column.values[rows];
    }
    Platform.putLong(column.values, BASE + 8L * rows, row.getLong(j));
    return row.getLong(j);
  }

  private static double seconds(long microseconds) {
    return Math.floorDiv(microseconds, 1000000L) + Math.floorMod(microseconds, 1000000L) / 1e6;
  }

  private void flush() throws IOException {
    if (TaskContext.get().isInterrupted()) {
      throw new IOException("the task was cancelled");
    }
    long length = 0;
    for (Column column : columns) {
      length += 8;
      for (int bytes : column.sectionBytes(rows)) {
        length += 8 + (bytes + 7) / 8 * 8;
      }
    }
    writeWord(length);
    for (Column column : columns) {
      writeWord(column.kind == MICROSECONDS ? NUMBERS : column.kind);
      byte[][] sections = {column.values, column.list, column.texts.toByteArray()};
      int[] sectionBytes = column.sectionBytes(rows);
      for (int i = 0; i < sectionBytes.length; i++) {
        writeWord(sectionBytes[i]);
        out.write(sections[i], 0, sectionBytes[i]);
        out.write(word, 0, -sectionBytes[i] & 7);
      }
      column.clear();
    }
    rows = 0;
    textBytes = 0;
  }

  private void writeWord(long value) throws IOException {
    Platform.putLong(word, BASE, value);
    out.write(word);
  }

  /** One column of the block in hand. */
  private static final class Column {
    final int kind;
    final byte[] values;
    /** The rows that are missing, or else where each text ends. */
    final byte[] list;
    final ByteArrayOutputStream texts = new ByteArrayOutputStream();
    private final HashMap<UTF8String, Integer> codes = new HashMap<UTF8String, Integer>();
    private int listed;

    Column(int kind, int capacity) {
      this.kind = kind;
      values = new byte[8 * capacity];
      list = new byte[kind == NUMBERS ? 0 : 4 * capacity];
    }

    long putNumber(int row, double number) {
      long bits = Double.doubleToRawLongBits(number);
      Platform.putLong(values, BASE + 8L * row, bits);
      return bits;
    }

    /** Returns the bytes that the text has added to the block. */
    int putText(int row, UTF8String text) {
      Integer code = (Integer) codes.get(text);
      int added = 0;
      if (code == null) {
        code = Integer.valueOf(codes.size());
        added = text.numBytes();
        codes.put(text.copy(), code); // Spark reuses the row's memory
        texts.write(text.getBytes(), 0, added);
        append(texts.size());
      }
      Platform.putInt(values, BASE + 4L * row, code.intValue());
      return added;
    }

    void append(int value) {
      Platform.putInt(list, BASE + 4L * listed, value);
      listed++;
    }

    int[] sectionBytes(int rows) {
      switch (kind) {
        case INTEGERS:
          return new int[] {8 * rows, 4 * listed};
        case BOOLEANS:
          return new int[] {rows, 4 * listed};
        case TEXTS:
          return new int[] {4 * rows, 4 * listed, texts.size()};
        default:
          return new int[] {8 * rows};
      }
    }

    void clear() {
      codes.clear();
      texts.reset();
      listed = 0;
    }
  }
}
