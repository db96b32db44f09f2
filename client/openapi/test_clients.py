"""Each generated client fits y = 1.1x, and predicts at 10 and at a missing x."""

import math
import os
import unittest

import generator_client as generator
import python_client
from python_client import models
from python_client.api.default import fit, get_model, predict, summarize

URL = os.environ["GRAMIAN_URL"]
X, Y = [1, 2, 3.0, 4.0], [1, 3, 2, 5]


class GeneratedClients(unittest.TestCase):
    def check(self, rows: str, slope: float, predictions: list[float | str]) -> None:
        self.assertEqual(int(rows), 4)
        self.assertAlmostEqual(slope, 1.1, places=12)
        self.assertAlmostEqual(float(predictions[0]), 11, places=12)
        self.assertTrue(math.isnan(float(predictions[1])))

    def test_openapi_python_client(self) -> None:
        name = "python-client"
        rows = models.Table(columns=[models.Column(name="x", numbers=X), models.Column(name="y", integers=Y)])
        new = models.Table(columns=[models.Column(name="x", numbers=[10, 0], missing=[1])])
        with python_client.Client(URL) as client:
            spec = models.ModelSpec(formula="y ~ x")
            fitted = fit.sync(client=client, body=models.FitRequest(model_id=name, spec=spec, table=rows))
            predicted = predict.sync(client=client, body=models.PredictRequest(model_id=name, table=new))
            page = summarize.sync(client=client, body=models.SummarizeRequest(model_id=name, fields=["deviance"]))
            refused = get_model.sync(client=client, body=models.GetModelRequest(model_id="none"))
        self.check(fitted.rows, fitted.summaries[0].coefficients[1].estimate, predicted.values)
        self.assertEqual(page.tables[0].columns[0].numbers, ["NaN"])
        self.assertEqual(refused.details[0].debug.reason, "MODEL_NOT_FOUND")

    def test_openapi_generator(self) -> None:
        name = "generator-python"
        rows = generator.Table(columns=[generator.Column(name="x", numbers=X), generator.Column(name="y", integers=Y)])
        new = generator.Table(rows=[{"x": 10}, {"x": None}])
        api = generator.DefaultApi(generator.ApiClient(generator.Configuration(host=URL)))
        fitted = api.fit(generator.FitRequest(model_id=name, spec=generator.ModelSpec(formula="y ~ x"), table=rows))
        options = generator.Options(ridge=0)
        predicted = api.predict(generator.PredictRequest(model_id=name, table=new, options=options))
        page = api.summarize(generator.SummarizeRequest(model_id=name, fields=["deviance"]))
        self.check(fitted.rows, fitted.summaries[0].coefficients[1].estimate, predicted.values)
        self.assertEqual(page.tables[0].columns[0].numbers, ["NaN"])
