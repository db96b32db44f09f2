# Prometheus rules for Gramian: see docs/operations.md. They keep the label "job", so give each store's servers a job of their own.
groups:
  - name: gramian
    interval: 1m
    rules:
      # Every replica reports these alike. Recorded, they also outlast any one of them.
      - record: model:gramian_model_last_write_timestamp_seconds:max
        expr: max by (job, model) (gramian_model_last_write_timestamp_seconds)
      - record: model:gramian_model_forecast_rmse:max
        expr: max by (job, model) (gramian_model_forecast_rmse and gramian_model_forecast_rows >= 30)

      - record: model:gramian_model_added_rows:increase15m
        expr: sum by (job, model) (increase(gramian_model_added_rows_total[15m]))
      - record: model:gramian_model_skipped_rows:increase15m
        expr: sum by (job, model) (increase(gramian_model_skipped_rows_total[15m]))

      - alert: GramianModelStale
        expr: |
          time() - model:gramian_model_last_write_timestamp_seconds:max > 2 * 3600
          and changes(model:gramian_model_last_write_timestamp_seconds:max[7d]) > 50
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} is usually fed, and has had no write for over two hours."
          description: Check its writers, and the log for their refusals.

      - alert: GramianRowsSkipped
        expr: |
          model:gramian_model_skipped_rows:increase15m
            / (model:gramian_model_skipped_rows:increase15m + model:gramian_model_added_rows:increase15m) > 0.05
          and model:gramian_model_skipped_rows:increase15m > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} skips {{ $value | humanizePercentage }} of its new rows."
          description: A column has missing or invalid values. The model's summary counts them by column.

      # The median, unlike a mean, is not drawn up by the drift itself.
      - alert: GramianModelDrift
        expr: |
          model:gramian_model_forecast_rmse:max
            / quantile_over_time(0.5, model:gramian_model_forecast_rmse:max[7d]) > 2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} forecasts its newest step with {{ $value | humanize }} times its usual error."
          description: Its history shows which coefficients have moved. A window or a half-life lets it follow them.

      - alert: GramianPredictionsUnanswered
        expr: |
          sum by (job, model) (increase(gramian_model_unanswered_rows_total[15m]))
            / sum by (job, model) (increase(gramian_model_predicted_rows_total[15m])) > 0.05
          and sum by (job, model) (increase(gramian_model_unanswered_rows_total[15m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has no value for {{ $value | humanizePercentage }} of the rows that it is asked."
          description: gramian_unanswered_rows_total has the reasons.

      - alert: GramianShareNearlyUsed
        expr: max by (job, prefix, limit) (gramian_prefix_used / gramian_prefix_allowed) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The prefix {{ $labels.prefix }} uses {{ $value | humanizePercentage }} of its {{ $labels.limit }}."

      - alert: GramianModelsUnwatched
        expr: max by (job) (gramian_unwatched_models) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} models have no metrics, and so no alerts. Raise --max-watched-models, or narrow --watch-models."

      - alert: GramianStoreDown
        expr: gramian_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store."
