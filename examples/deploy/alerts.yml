# Prometheus alert rules for Wakeful. docs/monitoring.md describes the metrics.
groups:
  - name: wakeful
    rules:
      - alert: WakefulIsNotWorking
        expr: wakeful_pollers == 0 or wakeful_dispatchers == 0 or absent(wakeful_pollers)
        for: 2m
        annotations:
          summary: Nothing fires, or no agent is called.
      - alert: WakefulAgentIsDown
        expr: wakeful_agents_down > 0
        for: 5m
        annotations:
          summary: An agent can't be reached, and its runs wait.
      - alert: WakefulCheckHasAFinding
        expr: wakeful_check_finding_open == 1
        annotations:
          summary: "{{ $labels.check }} has an open finding: wakeful show {{ $labels.id }}"
      - alert: WakefulCheckIsFailing
        expr: wakeful_check_failures >= 3
        annotations:
          summary: "{{ $labels.check }} has failed {{ $value }} times in a row."
      # This suits checks that run at least daily. `for` gives a new one the time for its first run.
      - alert: WakefulCheckIsStale
        expr: time() - wakeful_check_last_success_timestamp_seconds > 3600
        for: 25h
        annotations:
          summary: "{{ $labels.check }} has given no answer for over a day."
