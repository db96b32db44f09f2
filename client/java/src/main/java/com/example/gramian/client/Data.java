package com.example.gramian.client;

import com.example.gramian.v1.Table;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * Rows of data, built by adding columns of one length. Null, NaN and "" are missing.
 *
 * <p>Primitive arrays are not copied: leave them unchanged until the call that takes the data
 * returns.
 */
public final class Data {
  private final Map<String, Series> columns = new LinkedHashMap<>();
  private int rows;

  /** The rows of one message: those from {@code start} up to {@code end}. */
  record Piece(Table table, int start, int end) {}

  /** Starts with no columns. */
  public Data() {}

  /** Adds a numeric column. */
  public Data numbers(String name, double... values) {
    return add(name, new Series.Numbers(values, false));
  }

  /** Adds a numeric column, rounded to doubles. */
  public Data numbers(String name, List<? extends Number> values) {
    return numbers(name, convert(values, Number::doubleValue));
  }

  /** Adds a numeric column whose values stay exact as keys beyond 2^53. */
  public Data integers(String name, long... values) {
    return add(name, new Series.Integers(values, new BitSet()));
  }

  /** Adds a numeric column whose values stay exact as keys beyond 2^53. */
  public Data integers(String name, List<Long> values) {
    long[] integers = new long[values.size()];
    BitSet missing = new BitSet();
    int row = 0;
    for (Long value : values) {
      missing.set(row, value == null);
      integers[row++] = value == null ? 0 : value;
    }
    return add(name, new Series.Integers(integers, missing));
  }

  /** Adds a column of text, which a formula takes for a category. */
  public Data strings(String name, String... values) {
    return strings(name, Arrays.asList(values));
  }

  /** Adds a column of text, which a formula takes for a category. */
  public Data strings(String name, List<String> values) {
    return add(name, new Series.Strings(texts(values), false));
  }

  /** Adds a column of true and false. */
  public Data booleans(String name, List<Boolean> values) {
    return add(name, new Series.Booleans(values.toArray(Boolean[]::new)));
  }

  /** Adds a column of datetimes. */
  public Data instants(String name, List<Instant> values) {
    return add(name, new Series.Numbers(convert(values, t -> t.getEpochSecond() + t.getNano() / 1e9), true));
  }

  /** Adds a column of datetimes, at each day's start in the model's zone. */
  public Data dates(String name, List<LocalDate> values) {
    return add(name, new Series.Strings(texts(values), true));
  }

  /** Returns the number of rows. */
  public int rows() {
    return rows;
  }

  /** Builds one message, for the generated stubs. */
  public Table table() {
    return whole().table();
  }

  /** Builds messages of about {@code messageBytes} each, for the generated stubs. */
  public Stream<Table> tables(int messageBytes) {
    return cut(messageBytes).map(Piece::table);
  }

  Piece whole() {
    return piece(0, rows);
  }

  /** Yields the rows in order, as at least one piece. A size of 0 means the usual one. */
  Stream<Piece> cut(int messageBytes) {
    return Stream.iterate(
        piece(0, end(0, messageBytes)),
        Objects::nonNull,
        last -> last.end() < rows ? piece(last.end(), end(last.end(), messageBytes)) : null);
  }

  boolean fitsOneMessage(int messageBytes) {
    return end(0, messageBytes) == rows;
  }

  private Data add(String name, Series series) {
    if (columns.containsKey(name)) {
      throw new IllegalArgumentException("there are two columns named \"" + name + "\"");
    }
    if (!columns.isEmpty() && series.rows() != rows) {
      throw new IllegalArgumentException(
          "column \"" + name + "\" has " + series.rows() + " rows, but the first column has " + rows);
    }
    rows = series.rows();
    columns.put(name, series);
    return this;
  }

  private static String[] texts(List<?> values) {
    return values.stream().map(value -> Objects.toString(value, "")).toArray(String[]::new);
  }

  private static <T> double[] convert(List<? extends T> values, ToDoubleFunction<T> number) {
    return values.stream().mapToDouble(value -> value == null ? Double.NaN : number.applyAsDouble(value)).toArray();
  }

  /** Returns the row after the last that fits in a message from {@code start}. */
  private int end(int start, int messageBytes) {
    // Just under the 1 MiB that the server pools, and more for wide tables,
    // where a batch's sum of 8·p² bytes would rival its rows.
    long usual = Math.min(Math.max(1_000_000, 32L * columns.size() * columns.size()), 16 << 20);
    long room = messageBytes > 0 ? messageBytes : usual;
    for (int row = start; row < rows; row++) {
      for (Series series : columns.values()) {
        room -= series.bytes(row);
      }
      if (room < 0) {
        return Math.max(row, start + 1);
      }
    }
    return rows;
  }

  private Piece piece(int start, int end) {
    Table.Builder table = Table.newBuilder();
    columns.forEach((name, series) -> series.encode(table.addColumnsBuilder().setName(name), start, end));
    return new Piece(table.build(), start, end);
  }
}
