rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: only a model that was being fed, and still exists, goes stale
    interval: 1m
    input_series:
      # One replica takes the other's place while the feed is silent.
      - {series: 'gramian_model_last_write_timestamp_seconds{model="stopped", instance="a"}', values: 0+60x60 3600x30 stale}
      - {series: 'gramian_model_last_write_timestamp_seconds{model="stopped", instance="b"}', values: _x85 3600x120 12360+60x10}
      - {series: 'gramian_model_last_write_timestamp_seconds{model="fed", instance="a"}', values: 0+60x220}
      - {series: 'gramian_model_last_write_timestamp_seconds{model="snapshot", instance="a"}', values: 0x220}
      - {series: 'gramian_model_last_write_timestamp_seconds{model="deleted", instance="a"}', values: 0+60x60 stale}
    alert_rule_test:
      - {eval_time: 180m, alertname: GramianModelStale}
      - eval_time: 190m
        alertname: GramianModelStale
        exp_alerts:
          - exp_labels: {model: stopped, severity: warning}
            exp_annotations:
              summary: stopped is usually fed, and has had no write for over two hours.
              description: Check its writers, and the log for their refusals.
      - {eval_time: 210m, alertname: GramianModelStale}

  - name: skipped rows are summed over replicas, and through a restart
    interval: 1m
    input_series:
      - {series: 'gramian_model_added_rows_total{model="broken", instance="a"}', values: 0+30x60}
      - {series: 'gramian_model_skipped_rows_total{model="broken", instance="a"}', values: 0x60}
      - {series: 'gramian_model_added_rows_total{model="broken", instance="b"}', values: 0x60}
      - {series: 'gramian_model_skipped_rows_total{model="broken", instance="b"}', values: 0+10x30 10+10x30}
      - {series: 'gramian_model_added_rows_total{model="sound", instance="a"}', values: 0+1000x60}
      - {series: 'gramian_model_skipped_rows_total{model="sound", instance="a"}', values: 0+10x60}
      - {series: 'gramian_model_added_rows_total{model="quiet", instance="a"}', values: 0+1x60}
      - {series: 'gramian_model_skipped_rows_total{model="quiet", instance="a"}', values: 0+0.5x60}
    alert_rule_test:
      - {eval_time: 10m, alertname: GramianRowsSkipped}
      - eval_time: 40m
        alertname: GramianRowsSkipped
        exp_alerts:
          - exp_labels: {model: broken, severity: warning}
            exp_annotations:
              summary: broken skips 25% of its new rows.
              description: A column has missing or invalid values. The model's summary counts them by column.

  - name: drift is a lasting rise of a model's own error, over enough rows
    interval: 1m
    input_series:
      - {series: 'gramian_model_forecast_rmse{model="drifting"}', values: 2x120 6x60}
      - {series: 'gramian_model_forecast_rows{model="drifting"}', values: 100x181}
      - {series: 'gramian_model_forecast_rmse{model="noisy"}', values: 500x181}
      - {series: 'gramian_model_forecast_rows{model="noisy"}', values: 100x181}
      - {series: 'gramian_model_forecast_rmse{model="spike"}', values: 2x150 20x30}
      - {series: 'gramian_model_forecast_rows{model="spike"}', values: 100x181}
      - {series: 'gramian_model_forecast_rmse{model="few-rows"}', values: 2x120 6x60}
      - {series: 'gramian_model_forecast_rows{model="few-rows"}', values: 100x120 3x60}
    alert_rule_test:
      - {eval_time: 140m, alertname: GramianModelDrift}
      - eval_time: 160m
        alertname: GramianModelDrift
        exp_alerts:
          - exp_labels: {model: drifting, severity: warning}
            exp_annotations:
              summary: drifting forecasts its newest step with 3 times its usual error.
              description: Its history shows which coefficients have moved. A window or a half-life lets it follow them.

  - name: the other alerts
    interval: 1m
    input_series:
      - {series: 'gramian_model_predicted_rows_total{model="lost"}', values: 0+100x70}
      - {series: 'gramian_model_unanswered_rows_total{model="lost"}', values: 0+50x70}
      - {series: 'gramian_model_predicted_rows_total{model="sound"}', values: 0+100x70}
      - {series: 'gramian_model_unanswered_rows_total{model="sound"}', values: 0+1x70}
      - {series: 'gramian_prefix_used{prefix="a-", limit="prefix_bytes"}', values: 95x70}
      - {series: 'gramian_prefix_allowed{prefix="a-", limit="prefix_bytes"}', values: 100x70}
      - {series: 'gramian_prefix_used{prefix="a-", limit="prefix_calls"}', values: 5x70}
      - {series: 'gramian_prefix_allowed{prefix="a-", limit="prefix_calls"}', values: 100x70}
      - {series: gramian_unwatched_models, values: 3x70}
      - {series: 'gramian_store_up{instance="a"}', values: 1x60 0x10}
      - {series: 'gramian_store_up{instance="b"}', values: 1x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: GramianPredictionsUnanswered
        exp_alerts:
          - exp_labels: {model: lost, severity: warning}
            exp_annotations:
              summary: lost has no value for 50% of the rows that it is asked.
              description: gramian_unanswered_rows_total has the reasons.
      - eval_time: 65m
        alertname: GramianShareNearlyUsed
        exp_alerts:
          - exp_labels: {prefix: a-, limit: prefix_bytes, severity: warning}
            exp_annotations: {summary: The prefix a- uses 95% of its prefix_bytes.}
      - eval_time: 65m
        alertname: GramianModelsUnwatched
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "3 models have no metrics, and so no alerts. Raise --max-watched-models, or narrow --watch-models."}
      - eval_time: 65m
        alertname: GramianStoreDown
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: a cannot write to its store.}
