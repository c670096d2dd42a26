# Prometheus rules for budgets. Add this file to rule_files, and scrape /metrics with a reader's token.
groups:
  - name: corehours-budgets
    rules:
      - alert: BudgetSpent
        expr: max by (budget, measure) (corehours_budget_used / corehours_budget_limit) >= 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.budget }} has used {{ $value | humanizePercentage }} of its {{ $labels.measure }}."

      - alert: BudgetNearlySpent
        expr: max by (budget, measure) (corehours_budget_used / corehours_budget_limit) >= 0.9 < 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.budget }} has used {{ $value | humanizePercentage }} of its {{ $labels.measure }}."

      - alert: BudgetRunsOutSoon
        expr: min by (budget, measure) (corehours_budget_runs_out_timestamp_seconds) - time() > 0 < 14 * 86400
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "At its pace, {{ $labels.budget }} runs out of {{ $labels.measure }} in {{ $value | humanizeDuration }}."

      - alert: BudgetUseUnknown
        expr: max by (budget, measure) (corehours_budget_complete) == 0
        for: 2d
        labels: { severity: warning }
        annotations:
          summary: "Part of the use of {{ $labels.budget }} is unknown, so the other alerts may be late. `corehours budgets` says why."
