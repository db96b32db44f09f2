package com.example.gramian.client;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.gramian.v1.Dialect;
import com.example.gramian.v1.ExportSqlRequest;
import com.example.gramian.v1.FitRequest;
import com.example.gramian.v1.LevelEffects;
import com.example.gramian.v1.ListEffectsRequest;
import com.example.gramian.v1.ModelSpec;
import com.example.gramian.v1.SummarizeRequest;
import java.util.List;
import org.junit.jupiter.api.Test;

class ListsTest extends WithServer {
  /** Fits shops whose means are 2, 30 and 7. In each, x is 0 on average. */
  private GramianClient fitted(ModelSpec.Builder spec) throws Exception {
    start();
    GramianClient client = connect(settings());
    Data shops = new Data()
        .strings("shop", "a", "a", "b", "b", "c", "c")
        .numbers("x", -1, 1, -1, 1, -1, 1)
        .numbers("y", 1, 3, 28, 32, 6, 8);
    client.fit(FitRequest.newBuilder().setModelId("m").setSpec(spec).build(), shops);
    return client;
  }

  @Test
  void effectsCrossPages() throws Exception {
    GramianClient client = fitted(ModelSpec.newBuilder().setFormula("y ~ x | shop"));
    List<LevelEffects> levels =
        client.effects(ListEffectsRequest.newBuilder().setModelId("m").setPageSize(2).build()).toList();
    assertEquals(List.of("a", "b", "c"), levels.stream().map(level -> level.getLevel(0)).toList());
    double[] effects = levels.stream().mapToDouble(level -> level.getEstimates(0)).toArray();
    assertArrayEquals(new double[] {2, 30, 7}, effects, 1e-10);
  }

  @Test
  void sqlSelectsFromTheTableThatIsNamed() throws Exception {
    GramianClient client = fitted(ModelSpec.newBuilder().setFormula("y ~ x | shop"));
    String sql = client.sql(
        ExportSqlRequest.newBuilder().setModelId("m").setTable("offers").setDialect(Dialect.DIALECT_SQLITE).build());
    assertTrue(sql.matches("(?s).*SELECT.*prediction.*FROM \"offers\".*"), sql);
  }

  @Test
  void chosenFieldsComeAsTablesInTheOrderAskedFor() throws Exception {
    GramianClient client = fitted(ModelSpec.newBuilder().setFormula("y ~ 1").addGroupBy("shop"));
    SummarizeRequest request = SummarizeRequest.newBuilder()
        .setModelId("m")
        .addFields("estimate")
        .setOrderBy("estimate((Intercept))")
        .setDescending(true)
        .setPageSize(2)
        .build();
    List<Double> means =
        client.summaryTables(request).flatMap(table -> table.getColumns(1).getNumbersList().stream()).toList();
    assertEquals(List.of(30.0, 7.0, 2.0), means);
    assertThrows(IllegalArgumentException.class, () -> client.summaries(request));
  }
}
