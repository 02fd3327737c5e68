# Every selector has job="quaycast", which the chart replaces with its release's job.
# A site's alerts drop `instance` and keep firing for five minutes, so that a rebalance neither ends nor repeats them.
groups:
  # The daemon has already weighed its warnings, so these do not wait.
  # Times and figures move, so descriptions look them up: as labels, each move would be a new alert.
  - name: quaycast-operations
    rules:
      - alert: QuaycastOverloadForecast
        expr: |
          min by (job, site, subject) (
            quaycast_warning_lead_hours{job="quaycast", kind="load", severity="alert"}
            unless on (job, site, subject) quaycast_warning_info{job="quaycast", kind="load", shift!=""}
          )
        keep_firing_for: 5m
        labels: {severity: warning, audience: operations}
        annotations:
          summary: A node is expected to get more than it can handle.
          description: >-
            {{ $of := printf `{job="quaycast", kind="load", severity="alert", site=%q, subject=%q}` $labels.site $labels.subject }}
            {{- $it := print "quaycast_warning_info" $of | query | first -}}
            {{ $labels.subject }} at {{ $labels.site }} is expected to be overloaded
            {{ if lt $value 0.5 }}now{{ else }}in {{ printf "%.0f" $value }} h{{ end }}, from {{ label "start" $it }}, for
            {{ range print "max(quaycast_warning_duration_hours" $of ")" | query }}{{ value . | printf "%.4g" }}{{ end }} h:
            {{ range print "max(quaycast_warning_expected_peak" $of ")" | query }}{{ value . | printf "%.0f" }}{{ end }} in a period against
            {{ range print "max(quaycast_warning_threshold" $of ")" | query }}{{ value . | printf "%.0f" }}{{ end }}.
          runbook_url: docs/runbook.md#quaycastoverloadforecast

      - alert: QuaycastOverCapacity
        expr: |
          max by (job, site, job_name, node) (
            quaycast_node_actual{job="quaycast"} / quaycast_node_capacity{job="quaycast"} > 1
            and on (job, site, job_name) time() - quaycast_node_actual_timestamp_seconds{job="quaycast"}
              < ignoring (period) 3 * clamp_min(quaycast_node_period_seconds{job="quaycast"}, 3600)
          )
        for: 1m
        keep_firing_for: 5m
        labels: {severity: critical, audience: operations}
        annotations:
          summary: A node got more than its stated capacity.
          description: >-
            {{ $of := printf `{job="quaycast", site=%q, job_name=%q}` $labels.site $labels.job_name -}}
            {{ $labels.node }} at {{ $labels.site }} got {{ humanizePercentage $value }} of its capacity in the
            {{ print "quaycast_node_period_seconds" $of | query | first | label "period" }} from
            {{ print "quaycast_node_actual_timestamp_seconds" $of | query | first | value | humanizeTimestamp }}.
          runbook_url: docs/runbook.md#quaycastovercapacity

      - alert: QuaycastComplexityHigh
        expr: |
          max by (job, site, subject) (quaycast_warning_probability{job="quaycast", kind="complexity", severity="alert"})
        keep_firing_for: 5m
        labels: {severity: warning, audience: operations}
        annotations:
          summary: Handling is expected to be hard within two hours.
          description: >-
            {{ $of := printf `{job="quaycast", kind="complexity", severity="alert", site=%q, subject=%q}` $labels.site $labels.subject }}
            {{- $it := print "quaycast_warning_info" $of | query | first -}}
            The {{ $labels.subject }} network at {{ $labels.site }} has a {{ humanizePercentage $value }} chance
            of high complexity from {{ label "start" $it }}.
          runbook_url: docs/runbook.md#quaycastcomplexityhigh

      - alert: QuaycastShortage
        expr: |
          max by (job, site, subject) (
            quaycast_warning_probability{job="quaycast", kind="load", severity="alert"}
            and on (job, site, subject) quaycast_warning_info{job="quaycast", kind="load", shift!=""}
          )
        keep_firing_for: 5m
        labels: {severity: warning, audience: operations}
        annotations:
          summary: A shift is expected to need more machines than it has.
          description: >-
            {{ $of := printf `{job="quaycast", kind="load", severity="alert", site=%q, subject=%q}` $labels.site $labels.subject }}
            {{- $it := print "quaycast_warning_info" $of | query | first -}}
            The shift {{ label "shift" $it }} from {{ label "start" $it }} at {{ $labels.site }} has a
            {{ humanizePercentage $value }} chance of being short of {{ reReplaceAll "_" " " $labels.subject }}:
            {{ range print "max(quaycast_warning_expected_peak" $of ")" | query }}{{ value . | printf "%.4g" }}{{ end }} needed against
            {{ range print "max(quaycast_warning_threshold" $of ")" | query }}{{ value . | printf "%.4g" }}{{ end }}.
          runbook_url: docs/runbook.md#quaycastshortage

      - alert: QuaycastBerthOverrun
        expr: |
          max by (job, site, subject) (quaycast_warning_probability{job="quaycast", kind="overrun", severity="alert"})
        keep_firing_for: 5m
        labels: {severity: warning, audience: operations}
        annotations:
          summary: A ship is expected to leave late.
          description: >-
            {{ $of := printf `{job="quaycast", kind="overrun", severity="alert", site=%q, subject=%q}` $labels.site $labels.subject }}
            {{- $it := print "quaycast_warning_info" $of | query | first -}}
            Call {{ $labels.subject }}{{ with label "vessel" $it }} ({{ . }}){{ end }} at {{ $labels.site }}
            {{- with label "berth" $it }}, berth {{ . }},{{ end }} has a {{ humanizePercentage $value }} chance of overrunning.
            It should leave at {{ label "start" $it }}, and is expected
            {{ range print "max(quaycast_warning_duration_hours" $of ")" | query }}{{ value . | printf "%.1f" }}{{ end }} h later.
            {{- with label "other_ship" $it }} {{ . }} is due next.{{ end }}
          runbook_url: docs/runbook.md#quaycastberthoverrun

      - alert: QuaycastBerthConflict
        expr: |
          max by (job, site, subject) (quaycast_warning_probability{job="quaycast", kind="conflict", severity="alert"})
        keep_firing_for: 5m
        labels: {severity: warning, audience: operations}
        annotations:
          summary: A ship is expected to wait for its berth.
          description: >-
            {{ $of := printf `{job="quaycast", kind="conflict", severity="alert", site=%q, subject=%q}` $labels.site $labels.subject }}
            {{- $it := print "quaycast_warning_info" $of | query | first -}}
            Call {{ $labels.subject }}{{ with label "vessel" $it }} ({{ . }}){{ end }} at {{ $labels.site }}
            {{- with label "berth" $it }}, berth {{ . }},{{ end }} has a {{ humanizePercentage $value }} chance of waiting
            for {{ label "other_ship" $it }} to leave. It is due at {{ label "start" $it }}, and is expected to wait
            {{ range print "max(quaycast_warning_expected_peak" $of ")" | query }}{{ value . | printf "%.1f" }}{{ end }} h.
          runbook_url: docs/runbook.md#quaycastberthconflict

      - alert: QuaycastCraneStopped
        expr: |
          max by (job, site, subject) (quaycast_warning_probability{job="quaycast", kind="stoppage", severity="alert"})
        keep_firing_for: 5m
        labels: {severity: warning, audience: operations}
        annotations:
          summary: A crane has stopped on a ship that is expected to leave late.
          description: >-
            {{ $of := printf `{job="quaycast", kind="stoppage", severity="alert", site=%q, subject=%q}` $labels.site $labels.subject }}
            {{- $it := print "quaycast_warning_info" $of | query | first -}}
            Crane {{ $labels.subject }} at {{ $labels.site }} has made no move
            {{- with label "vessel" $it }} on {{ . }}{{ end }}{{ with label "berth" $it }} at berth {{ . }}{{ end }}
            since {{ label "start" $it }}.
          runbook_url: docs/runbook.md#quaycastcranestopped

  - name: quaycast-data
    rules:
      - alert: QuaycastNoSites
        expr: sum by (job) (quaycast_sites_owned{job="quaycast"}) == 0
        for: 30m
        labels: {severity: warning, audience: service}
        annotations:
          summary: The workers run, but have no site.
          description: No worker of {{ $labels.job }} owns a site, so nothing is forecast.
          runbook_url: docs/runbook.md#quaycastnosites

      - alert: QuaycastSiteMissing
        expr: |
          group by (job, site) (last_over_time(quaycast_site_refused{job="quaycast"}[1d]))
          unless group by (job, site) (quaycast_site_refused{job="quaycast"})
          and on (job) up{job="quaycast"} == 1
        for: 15m
        labels: {severity: critical, audience: service}
        annotations:
          summary: A site has vanished from the metrics.
          description: No worker reports {{ $labels.site }}, so its warnings cannot fire.
          runbook_url: docs/runbook.md#quaycastsitemissing

      - alert: QuaycastSiteStale
        expr: max by (job, site) (quaycast_site_silence_seconds{job="quaycast"} and quaycast_site_stale{job="quaycast"} == 1)
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical, audience: service}
        annotations:
          summary: A site has stopped sending.
          description: Nothing has come from {{ $labels.site }} for {{ humanizeDuration $value }}.
          runbook_url: docs/runbook.md#quaycastsitestale

      # The warning is only ever a notice, since all work may have paused.
      - alert: QuaycastMovesSilent
        expr: |
          max by (job, site, subject) (quaycast_warning_probability{job="quaycast", kind="silence"})
        for: 15m
        keep_firing_for: 5m
        labels: {severity: info, audience: service}
        annotations:
          summary: No moves come, though a ship has work left.
          description: >-
            {{ $of := printf `{job="quaycast", kind="silence", site=%q, subject=%q}` $labels.site $labels.subject }}
            {{- $it := print "quaycast_warning_info" $of | query | first -}}
            No move has come from {{ $labels.site }} since {{ label "start" $it }}, though a ship has work left.
          runbook_url: docs/runbook.md#quaycastmovessilent

      # After a week the feed is taken to have been retired. A day's volume is dated by its start, so it gets two more days.
      - alert: QuaycastFeedStale
        expr: |
          max by (job, site, kind) (quaycast_site_data_age_seconds{job="quaycast", kind=~"volumes|moves"}) < 7 * 86400
          > on (job, site) group_left max by (job, site) (quaycast_site_stale_after_seconds{job="quaycast"})
          unless on (job, site) quaycast_site_stale{job="quaycast"} == 1
          unless on (job, site, kind) max by (job, site, kind) (quaycast_site_data_age_seconds{job="quaycast", kind="volumes"})
          <= on (job, site) group_left max by (job, site) (
            quaycast_site_stale_after_seconds{job="quaycast"}
            + ignoring (job_name, period) 2 * quaycast_node_period_seconds{job="quaycast", job_name="volumes", period="day"}
          )
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning, audience: service}
        annotations:
          summary: A site still sends, but one of its feeds is old.
          description: The newest {{ $labels.kind }} of {{ $labels.site }} are {{ humanizeDuration $value }} old.
          runbook_url: docs/runbook.md#quaycastfeedstale

      # `or` keeps the ratio where not one record has been usable.
      - alert: QuaycastRecordsRejected
        expr: |
          sum by (job) (increase(quaycast_rejected_total{job="quaycast"}[2h]))
          / (
            sum by (job) (increase(quaycast_rejected_total{job="quaycast"}[2h]))
            + sum by (job) (increase(quaycast_records_total{job="quaycast"}[2h]))
            or sum by (job) (increase(quaycast_rejected_total{job="quaycast"}[2h]))
          ) > 0.01
        for: 15m
        labels: {severity: warning, audience: service}
        annotations:
          summary: More than 1% of the input cannot be used.
          description: "{{ $labels.job }} rejected {{ humanizePercentage $value }} of its input in two hours."
          runbook_url: docs/runbook.md#quaycastrecordsrejected

  - name: quaycast-service
    rules:
      - alert: QuaycastDown
        expr: absent(up{job="quaycast"}) or max by (job) (up{job="quaycast"}) == 0
        for: 5m
        labels: {severity: critical, audience: service}
        annotations:
          summary: Prometheus reaches no worker.
          description: No worker of {{ $labels.job }} is scraped, so no other alert can fire.
          runbook_url: docs/runbook.md#quaycastdown

      - alert: QuaycastWorkerUnreachable
        expr: max by (job, instance) (up{job="quaycast"}) == 0 and on (job) up{job="quaycast"} == 1
        for: 10m
        labels: {severity: warning, audience: service}
        annotations:
          summary: One worker cannot be scraped.
          description: Prometheus cannot scrape {{ $labels.instance }}.
          runbook_url: docs/runbook.md#quaycastworkerunreachable

      - alert: QuaycastWorkerNotReady
        expr: max by (job, instance) (quaycast_ready{job="quaycast"}) == 0
        for: 15m
        labels: {severity: critical, audience: service}
        annotations:
          summary: A worker is waiting for Kafka or Redis, or is still catching up.
          description: "{{ $labels.instance }} has not been ready for 15 minutes."
          runbook_url: docs/runbook.md#quaycastworkernotready

      - alert: QuaycastWorkerRestarting
        expr: max by (job, instance) (changes(process_start_time_seconds{job="quaycast"}[1h])) >= 3
        labels: {severity: warning, audience: service}
        annotations:
          summary: A worker keeps restarting.
          description: "{{ $labels.instance }} restarted {{ $value }} times in an hour."
          runbook_url: docs/runbook.md#quaycastworkerrestarting

      # A backlog that shrinks needs nobody.
      - alert: QuaycastIntakeBehind
        expr: |
          max by (job) (quaycast_intake_lag_messages{job="quaycast"}) > 1000
          >= max by (job) (quaycast_intake_lag_messages{job="quaycast"} offset 10m)
        for: 10m
        labels: {severity: warning, audience: service}
        annotations:
          summary: Input arrives faster than it is read.
          description: '{{ printf "%.0f" $value }} input messages wait for {{ $labels.job }}, and they are not getting fewer.'
          runbook_url: docs/runbook.md#quaycastintakebehind

      - alert: QuaycastPartitionBehind
        expr: |
          max by (job, partition) (quaycast_partition_lag_messages{job="quaycast"}) > 100
          >= max by (job, partition) (quaycast_partition_lag_messages{job="quaycast"} offset 10m)
        for: 10m
        labels: {severity: warning, audience: service}
        annotations:
          summary: The sites of one partition are falling behind.
          description: >-
            {{ printf "%.0f" $value }} batches wait on partition {{ $labels.partition }}, and they are not getting fewer.
          runbook_url: docs/runbook.md#quaycastpartitionbehind

      - alert: QuaycastCommitsSlow
        expr: |
          sum by (job) (rate(quaycast_commit_seconds_sum{job="quaycast"}[10m]))
          / sum by (job) (rate(quaycast_commit_seconds_count{job="quaycast"}[10m])) > 1
        for: 15m
        labels: {severity: warning, audience: service}
        annotations:
          summary: Redis is slow.
          description: A commit of {{ $labels.job }} takes {{ humanizeDuration $value }} on average.
          runbook_url: docs/runbook.md#quaycastcommitsslow

      - alert: QuaycastSiteRefused
        expr: max by (job, site) (quaycast_site_refused{job="quaycast"}) == 1
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical, audience: service}
        annotations:
          summary: A site's stored state cannot be read.
          description: Nothing is forecast for {{ $labels.site }}.
          runbook_url: docs/runbook.md#quaycastsiterefused

      - alert: QuaycastJobFailing
        expr: max by (job, site, job_name) (quaycast_job_failed{job="quaycast"}) == 1
        for: 15m
        keep_firing_for: 5m
        labels: {severity: critical, audience: service}
        annotations:
          summary: One of a site's jobs keeps failing.
          description: The {{ $labels.job_name }} job of {{ $labels.site }} publishes nothing.
          runbook_url: docs/runbook.md#quaycastjobfailing

      - alert: QuaycastSeriesDropped
        expr: max by (job, instance) (quaycast_series_dropped{job="quaycast"}) > 0
        for: 1h
        labels: {severity: info, audience: service}
        annotations:
          summary: Some nodes are left out of the metrics.
          description: '{{ $labels.instance }} leaves out {{ printf "%.0f" $value }} series to keep within max_series.'
          runbook_url: docs/runbook.md#quaycastseriesdropped

  - name: quaycast-models
    rules:
      - alert: QuaycastTrainingFailing
        expr: sum by (job) (increase(quaycast_challenges_total{job="quaycast", outcome="failed"}[6h])) > 0
        labels: {severity: warning, audience: service}
        annotations:
          summary: Training has failed.
          description: A challenge of {{ $labels.job }} failed in the last six hours. The serving model stays.
          runbook_url: docs/runbook.md#quaycasttrainingfailing

      - alert: QuaycastRetrainingOverdue
        expr: max by (job, site, task) (quaycast_model_challenge_overdue_seconds{job="quaycast"}) > 0
        for: 6h
        keep_firing_for: 5m
        labels: {severity: warning, audience: service}
        annotations:
          summary: A model has been due for retraining for six hours.
          description: Retraining {{ $labels.task }} for {{ $labels.site }} is {{ humanizeDuration $value }} late.
          runbook_url: docs/runbook.md#quaycastretrainingoverdue

      - alert: QuaycastWorseThanBaseline
        expr: |
          avg by (job, site, job_name) (
            quaycast_accuracy_skill_ratio{job="quaycast"} and quaycast_accuracy_outcomes{job="quaycast"} >= 100
          ) < -0.1
        for: 6h
        keep_firing_for: 5m
        labels: {severity: warning, audience: service}
        annotations:
          summary: Forecasts are worse than the naive baseline.
          description: The skill of {{ $labels.job_name }} at {{ $labels.site }} is {{ humanizePercentage $value }}.
          runbook_url: docs/runbook.md#quaycastworsethanbaseline

      - alert: QuaycastIntervalsTooNarrow
        expr: |
          avg by (job, site, job_name) (
            quaycast_accuracy_coverage_ratio{job="quaycast"} and quaycast_accuracy_outcomes{job="quaycast"} >= 100
          ) < 0.6
        for: 6h
        keep_firing_for: 5m
        labels: {severity: warning, audience: service}
        annotations:
          summary: The 80% intervals miss too often.
          description: >-
            The intervals of {{ $labels.job_name }} at {{ $labels.site }} hold {{ humanizePercentage $value }} of outcomes.
          runbook_url: docs/runbook.md#quaycastintervalstoonarrow
