package com.example.gramian.client;

import com.example.gramian.v1.Column;
import com.example.gramian.v1.InputType;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/** The values of one column, encoded a run of rows at a time. */
sealed interface Series {
  int rows();

  /** Estimates the size of one cell in a message. */
  int bytes(int row);

  void encode(Column.Builder column, int start, int end);

  record Numbers(double[] values, boolean datetime) implements Series {
    @Override
    public int rows() {
      return values.length;
    }

    @Override
    public int bytes(int row) {
      return 8;
    }

    @Override
    public void encode(Column.Builder column, int start, int end) {
      column.setType(datetime ? InputType.INPUT_TYPE_DATETIME : InputType.INPUT_TYPE_NUMERIC);
      for (int row = start; row < end; row++) {
        column.addNumbers(values[row]);
      }
    }
  }

  record Integers(long[] values, BitSet missing) implements Series {
    @Override
    public int rows() {
      return values.length;
    }

    @Override
    public int bytes(int row) {
      return 10;
    }

    @Override
    public void encode(Column.Builder column, int start, int end) {
      column.setType(InputType.INPUT_TYPE_NUMERIC);
      for (int row = start; row < end; row++) {
        column.addIntegers(values[row]);
        if (missing.get(row)) {
          column.addMissing(row - start);
        }
      }
    }
  }

  record Booleans(Boolean[] values) implements Series {
    @Override
    public int rows() {
      return values.length;
    }

    @Override
    public int bytes(int row) {
      return values[row] == null ? 4 : 1;
    }

    @Override
    public void encode(Column.Builder column, int start, int end) {
      for (int row = start; row < end; row++) {
        column.addBooleans(Boolean.TRUE.equals(values[row]));
        if (values[row] == null) {
          column.addMissing(row - start);
        }
      }
    }
  }

  record Strings(String[] values, boolean datetime) implements Series {
    @Override
    public int rows() {
      return values.length;
    }

    @Override
    public int bytes(int row) {
      return 6 + values[row].length();
    }

    @Override
    public void encode(Column.Builder column, int start, int end) {
      if (datetime) {
        column.setType(InputType.INPUT_TYPE_DATETIME);
      }
      Map<String, Integer> codes = new HashMap<>();
      for (int row = start; row < end; row++) {
        column.addCodes(codes.computeIfAbsent(values[row], text -> column.addStrings(text).getStringsCount() - 1));
      }
    }
  }
}
