package com.example.gramian.client;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.gramian.v1.DiagnoseRequest;
import com.example.gramian.v1.DiagnoseResponse;
import com.example.gramian.v1.ExportModelRequest;
import com.example.gramian.v1.ImportModelRequest;
import com.example.gramian.v1.Loss;
import com.example.gramian.v1.ModelSpec;
import com.example.gramian.v1.Options;
import com.example.gramian.v1.PredictRequest;
import com.example.gramian.v1.RegressionServiceGrpc;
import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class KeptRowsTest extends WithServer {
  private GramianClient client;

  /** Writes a logistic model whose odds are 1 in arm a and 3 in arm b, in two batches. */
  @BeforeEach
  void setUp() throws Exception {
    start();
    client = connect(settings());
    ModelSpec spec = ModelSpec.newBuilder().setFormula("won ~ arm").setLoss(Loss.LOSS_LOGISTIC).build();
    try (BatchWriter writer = client.partialFit("wins").spec(spec).open()) {
      writer.write(new Data().strings("arm", "a", "b", "b").booleans("won", List.of(true, true, true)));
      writer.write(new Data().strings("arm", "a", "b", "b").booleans("won", List.of(false, true, false)));
    }
  }

  private double chance(String modelId, double maxStaleness) {
    Options.Builder options = Options.newBuilder().setMaxStaleness(maxStaleness);
    PredictRequest request = PredictRequest.newBuilder().setModelId(modelId).setOptions(options).build();
    return client.predict(request, new Data().strings("arm", "b")).getValues(0);
  }

  @Test
  void aWriterFeedsALogisticModelAndAnEarlierFitMayAnswer() {
    assertEquals(0.75, chance("wins", 0), 1e-8);
    try (BatchWriter writer = client.partialFit("wins").open()) {
      writer.write(new Data().strings("arm", "b").booleans("won", List.of(false)));
    }
    assertEquals(0.75, chance("wins", 3600), 1e-8);
    assertEquals(0.6, chance("wins", 0), 1e-8);
  }

  @Test
  void linkAnswersInLogOdds() {
    PredictRequest request = PredictRequest.newBuilder().setModelId("wins").setLink(true).build();
    assertEquals(Math.log(3), client.predict(request, new Data().strings("arm", "b")).getValues(0), 1e-8);
  }

  @Test
  void anExportWithoutTheRowsIsAFrozenModelWithTheSameFit() throws Exception {
    List<ByteString> pieces = new ArrayList<>();
    client.stub().exportModel(ExportModelRequest.newBuilder().setModelId("wins").setOmitRows(true).build())
        .forEachRemaining(piece -> pieces.add(piece.getData()));
    var call = RegressionServiceGrpc.newBlockingV2Stub(client.channel()).importModel();
    call.write(ImportModelRequest.newBuilder().setModelId("fit").setData(ByteString.copyFrom(pieces)).build());
    call.halfClose();
    assertTrue(call.read().getModel().getFrozen());
    assertEquals(0.75, chance("fit", 0), 1e-8);
  }

  @Test
  void diagnoseWithoutATableAnswersTheKeptRows() throws Exception {
    var call = RegressionServiceGrpc.newBlockingV2Stub(client.channel()).diagnose();
    call.write(DiagnoseRequest.newBuilder().setModelId("wins").build());
    call.halfClose();
    List<Double> residuals = new ArrayList<>();
    for (DiagnoseResponse response = call.read(); response != null; response = call.read()) {
      residuals.addAll(response.getResidualsList());
    }
    double[] sorted = residuals.stream().mapToDouble(Double::doubleValue).sorted().toArray();
    assertArrayEquals(new double[] {-0.75, -0.5, 0.25, 0.25, 0.25, 0.5}, sorted, 1e-8);
  }
}
