# For `promtool test rules`. Each series is well for five minutes, and then goes wrong.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - name: a hub that goes wrong
    interval: 1m
    input_series:
      - {series: 'tidings_health{status="up"}', values: 1x4 0x20}
      - {series: 'tidings_health{status="down"}', values: 0x4 1x20}
      - {series: 'tidings_stalled_seconds{stage="plan",app="shop"}', values: _x5 120+60x20}
      - {series: 'tidings_stalled_seconds{stage="plan",app="bank"}', values: _x5 120+60x20}
      - {series: 'tidings_provider_failing{channel="email",provider="mail"}', values: 0x4 1x20}
      - {series: 'tidings_provider_failing{channel="email",provider="spare"}', values: 0x25}
      - {series: 'tidings_type_failing{app="shop",type="update"}', values: _x5 1x20}
      - {series: 'tidings_provider_sent_today{channel="email",provider="mail"}', values: 90x4 91x20}
      - {series: 'tidings_provider_sent_today{channel="email",provider="spare"}', values: 500x25}
      - {series: 'tidings_provider_daily_limit{channel="email",provider="mail"}', values: 100x25}
      - {series: 'tidings_health_findings{cause="clock_jumped"}', values: _x5 1x20}
      - {series: 'tidings_health_findings{cause="type_failing"}', values: _x5 1x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4m, exp_samples: []}
    alert_rule_test:
      - {alertname: TidingsUnreachable, eval_time: 20m, exp_alerts: []}
      - {alertname: TidingsDown, eval_time: 6m, exp_alerts: []}
      - alertname: TidingsDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, status: down}
            exp_annotations: {summary: The hub is down. Run tidings doctor.}
      - alertname: TidingsWorkStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, stage: plan}
            exp_annotations: {summary: Due work at the stage plan does not move. Run tidings doctor.}
      - alertname: TidingsProviderFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, channel: email, provider: mail}
            exp_annotations: {summary: Provider mail takes nothing on email.}
      - alertname: TidingsTypeFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, app: shop, type: update}
            exp_annotations: {summary: All events of the type update of shop fail.}
      - alertname: TidingsQuotaNearlySpent
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, channel: email, provider: mail}
            exp_annotations: {summary: Provider mail has used over 90% of its daily limit.}
      - {alertname: TidingsNeedsAttention, eval_time: 19m, exp_alerts: []}
      - alertname: TidingsNeedsAttention
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cause: clock_jumped}
            exp_annotations:
              summary: Health has reported clock_jumped for 15 minutes. Run tidings doctor.

  - name: a hub that stops answering
    interval: 1m
    input_series:
      - {series: 'tidings_health{status="up"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: TidingsUnreachable, eval_time: 6m, exp_alerts: []}
      - alertname: TidingsUnreachable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The hub's metrics cannot be read. Its server or its database may be down.
