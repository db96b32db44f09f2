package com.example.gramian.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.gramian.v1.*;
import io.grpc.MethodDescriptor;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ServiceTest extends WithServer {
  // The days' means are 2, 30 and 7, their slopes 1, 2 and 1, and x is 0 on average in each.
  private static final Data DAYS = new Data()
      .numbers("day", 0, 0, 1, 1, 2, 2)
      .numbers("x", -1, 1, -1, 1, -1, 1)
      .numbers("y", 1, 3, 28, 32, 6, 8);
  private static final double MEAN = 13;
  private static final double SLOPE = 4.0 / 3;
  private static final double TOTAL_SQUARES = 904;

  private GramianClient client;

  @Test
  void theClientReachesEveryCallOfTheService() throws Exception {
    start("--log-level", "debug");
    client = connect(settings());
    write();
    read();
    compare();
    transfer();
    manage();
    client.close();
    stop();

    String log = Files.readString(log());
    List<String> unreached = RegressionServiceGrpc.getServiceDescriptor().getMethods().stream()
        .map(MethodDescriptor::getBareMethodName)
        .filter(method -> !log.contains("grpc.method=" + method + " "))
        .toList();
    assertEquals(List.of(), unreached);
  }

  private static ModelSpec spec(String formula) {
    return ModelSpec.newBuilder().setFormula(formula).build();
  }

  private void write() {
    ModelSpec spec = spec("y ~ x").toBuilder().setTime(Time.newBuilder().setColumn("day").setStep(1)).build();
    GramianClient cutting = connect(settings().messageBytes(50));
    FitResponse fit = cutting.fit(FitRequest.newBuilder().setModelId("m").setSpec(spec).build(), DAYS);
    assertEquals(SLOPE, fit.getSummaries(0).getCoefficients(1).getEstimate(), 1e-10);
    cutting.close();

    try (BatchWriter writer = client.partialFit("fed").spec(spec).open()) {
      writer.write(DAYS);
    }
    var fed = GetModelRequest.newBuilder().setModelId("fed");
    assertEquals(6, client.stub().getModel(fed.build()).getModel().getRows());
  }

  private void read() throws Exception {
    assertEquals(MEAN + 3 * SLOPE, client.predict("m", new Data().numbers("x", 3)).getValues(0), 1e-10);
    assertEquals(MEAN, client.summaries("m").toList().get(0).getCoefficients(0).getEstimate(), 1e-10);
    var sql = ExportSqlRequest.newBuilder().setModelId("m").setTable("offers").setDialect(Dialect.DIALECT_SQLITE);
    assertTrue(client.sql(sql.build()).contains("FROM \"offers\""));

    var diagnosis = RegressionServiceGrpc.newBlockingV2Stub(client.channel()).diagnose();
    diagnosis.write(DiagnoseRequest.newBuilder().setModelId("m").setTable(DAYS.table()).build());
    diagnosis.halfClose();
    assertEquals(1 - (MEAN - SLOPE), diagnosis.read().getResiduals(0), 1e-10);

    Options.Builder daily = Options.newBuilder().setWindow(1);
    var history = HistoryRequest.newBuilder().setModelId("m").setOptions(daily).addFields("estimate(x)").build();
    List<Double> slopes = new ArrayList<>();
    client.historyTables(history, table -> slopes.addAll(table.getColumns(1).getNumbersList()));
    assertEquals(List.of(1L, 2L, 1L), slopes.stream().map(Math::round).toList());
    assertThrows(IllegalArgumentException.class, () -> client.history(history, summary -> {}));

    client.fit(FitRequest.newBuilder().setModelId("effects").setSpec(spec("y ~ x | day")).build(), DAYS);
    var levels = client.effects(ListEffectsRequest.newBuilder().setModelId("effects").build()).toList();
    assertEquals(30, levels.get(1).getEstimates(0), 1e-10);

    var dot = DescribeFormulaRequest.newBuilder().setSpec(spec("y ~ .")).addColumns("x").addColumns("y");
    assertEquals("y ~ x", client.stub().describeFormula(dot.build()).getFormula());
  }

  private void compare() {
    CompareRequest.Builder request = CompareRequest.newBuilder();
    for (String formula : List.of("y ~ 1", "y ~ x")) {
      request.addFitsBuilder().setSpec(spec(formula)).setSummary(client.fit(formula, DAYS).getSummaries(0));
    }
    double explained = 6 * SLOPE * SLOPE;
    double f = explained / ((TOTAL_SQUARES - explained) / 4);
    assertEquals(f, client.stub().compare(request.build()).getTests(0).getStatistic(), 1e-10);
  }

  private void transfer() throws Exception {
    var copy = CopyModelRequest.newBuilder().setModelId("copy").setSourceId("m");
    assertEquals(6, client.copy(copy.build()).getModel().getRows());
    var merge = MergeModelsRequest.newBuilder().setModelId("sum").addSourceIds("m").addSourceIds("fed");
    assertEquals(12, client.stub().mergeModels(merge.build()).getModel().getRows());

    var pieces = client.stub().exportModel(ExportModelRequest.newBuilder().setModelId("m").build());
    var upload = RegressionServiceGrpc.newBlockingV2Stub(client.channel()).importModel();
    while (pieces.hasNext()) {
      upload.write(ImportModelRequest.newBuilder().setModelId("import").setData(pieces.next().getData()).build());
    }
    upload.halfClose();
    assertEquals(6, upload.read().getModel().getRows());
  }

  private void manage() {
    var stub = client.stub();
    var update = UpdateModelRequest.newBuilder().setModelId("m").setOptions(Options.newBuilder().setRidge(2));
    assertEquals(2, stub.updateModel(update.build()).getModel().getSpec().getOptions().getRidge());
    var firstDay = DeletePartsRequest.newBuilder().setModelId("m").setSelector(PartSelector.newBuilder().setEndTime(1));
    assertEquals(2, stub.deleteParts(firstDay.build()).getRemovedRows());
    assertEquals(2, stub.listParts(ListPartsRequest.newBuilder().setModelId("m").build()).getPartsCount());
    stub.deleteModel(DeleteModelRequest.newBuilder().setModelId("m").build());
    List<Model> models = stub.listModels(ListModelsRequest.getDefaultInstance()).getModelsList();
    assertEquals(List.of("copy", "effects", "fed", "import", "sum"), models.stream().map(Model::getModelId).toList());
  }
}
