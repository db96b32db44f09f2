package com.example.gramian.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.gramian.v1.Coefficient;
import com.example.gramian.v1.FitRequest;
import com.example.gramian.v1.Interval;
import com.example.gramian.v1.ModelSpec;
import com.example.gramian.v1.PredictRequest;
import com.example.gramian.v1.PredictResponse;
import com.example.gramian.v1.Summary;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The answers that every client must give, in one message and in a message for each row. */
class AnswersTest extends WithServer {
  private final JsonNode answers;

  AnswersTest() throws IOException {
    answers = new ObjectMapper().readTree(new File("../testdata/answers.json"));
  }

  @ParameterizedTest
  @ValueSource(ints = {1 << 20, 1})
  void fitAndPredict(int messageBytes) throws Exception {
    start();
    GramianClient client = connect(settings().messageBytes(messageBytes));
    ModelSpec spec = ModelSpec.newBuilder().setFormula(answers.get("formula").asText()).build();
    FitRequest fit = FitRequest.newBuilder().setModelId("plots").setSpec(spec).build();
    assertSummary(client.fit(fit, data(answers.get("data"))).getSummariesList());

    JsonNode want = answers.get("predict");
    PredictRequest request =
        PredictRequest.newBuilder().setModelId("plots").setInterval(Interval.INTERVAL_PREDICTION).build();
    PredictResponse got = client.predict(request, data(want.get("data")));
    assertAll(want.get("values"), got.getValuesList());
    assertAll(want.get("std_errors"), got.getStdErrorsList());
    assertAll(want.get("lower"), got.getLowerList());
    assertAll(want.get("upper"), got.getUpperList());
    assertEquals(
        want.get("problems").valueStream().map(p -> p.get("row") + " " + p.get("reason").asText()).toList(),
        got.getProblemsList().stream().map(p -> p.getRow() + " " + p.getReason()).toList());
  }

  @Test
  void partialFitAcrossAKillAndARestart() throws Exception {
    start();
    GramianClient client = connect(settings());
    JsonNode batches = answers.at("/partial_fit/batches");
    List<String> acks = new ArrayList<>();
    try (BatchWriter writer = client.partialFit("plots")
        .formula(answers.get("formula").asText())
        .onAck(ack -> acks.add(ack.getRows() + " " + ack.getSkippedRows()))
        .open()) {
      for (int i = 0; i < batches.size(); i++) {
        if (i == answers.at("/partial_fit/restart_after").asInt()) {
          writer.flush();
          kill();
        }
        writer.write(data(answers.get("data"), batches.get(i).get("first").asInt(), batches.get(i).get("end").asInt()));
      }
      start();
    }
    assertEquals(batches.valueStream().map(b -> b.get("rows") + " " + b.get("skipped_rows")).toList(), acks);
    assertSummary(client.summaries("plots").toList());
  }

  @ParameterizedTest
  @ValueSource(ints = {1 << 20, 1})
  void error(int messageBytes) throws Exception {
    start();
    GramianClient client = connect(settings().messageBytes(messageBytes));
    JsonNode want = answers.get("error");
    GramianException got =
        assertThrows(GramianException.class, () -> client.fit(want.get("formula").asText(), data(want.get("data"))));
    assertEquals(want.get("code").asText(), got.code().name());
    assertEquals(want.get("reason").asText(), got.reason());
    want.get("metadata").forEachEntry((key, value) -> assertEquals(value.asText(), got.metadata().get(key)));
    assertTrue(got.getMessage().contains(want.get("message_contains").asText()), got.getMessage());
  }

  private void assertSummary(List<Summary> summaries) {
    assertEquals(1, summaries.size());
    Summary got = summaries.get(0);
    JsonNode want = answers.get("summary");
    assertClose(want.get("rows"), got.getRows());
    assertClose(want.get("skipped_rows"), got.getSkippedRows());
    assertClose(want.get("residual_df"), got.getResidualDf());
    assertClose(want.get("sigma"), got.getSigma());
    assertClose(want.get("r_squared"), got.getRSquared());
    assertEquals(want.get("coefficients").size(), got.getCoefficientsCount());
    for (int i = 0; i < got.getCoefficientsCount(); i++) {
      JsonNode expected = want.get("coefficients").get(i);
      Coefficient coefficient = got.getCoefficients(i);
      assertEquals(expected.get("name").asText(), coefficient.getName());
      assertClose(expected.get("estimate"), coefficient.getEstimate());
      assertClose(expected.get("std_error"), coefficient.getStdError());
      assertClose(expected.get("p_value"), coefficient.getPValue());
    }
  }

  private void assertAll(JsonNode want, List<Double> got) {
    assertEquals(want.size(), got.size());
    for (int i = 0; i < got.size(); i++) {
      assertClose(want.get(i), got.get(i));
    }
  }

  private void assertClose(JsonNode want, double got) {
    double tolerance = answers.get("relative_tolerance").asDouble() * Math.abs(want.asDouble());
    assertEquals(want.isNull() ? Double.NaN : want.asDouble(), got, tolerance);
  }

  private static Data data(JsonNode columns) {
    return data(columns, 0, Integer.MAX_VALUE);
  }

  private static Data data(JsonNode columns, int first, int end) {
    Data data = new Data();
    columns.forEachEntry((name, column) -> {
      List<JsonNode> cells = column.valueStream().limit(end).skip(first).toList();
      if (column.valueStream().anyMatch(JsonNode::isTextual)) {
        data.strings(name, cells.stream().map(JsonNode::textValue).toList());
      } else {
        data.numbers(name, cells.stream().map(JsonNode::numberValue).toList());
      }
    });
    return data;
  }
}
