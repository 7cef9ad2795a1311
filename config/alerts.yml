# Alerts for partwise. `severity` is `page` where messages are late or about to be lost, and `ticket`
# where the cure is planned work: nobody is woken to add partitions. `owner` comes from the
# [[groups]] and [[topics]] sections of partwise's config. docs/monitoring.md has the rest.
groups:
  - name: partwise-groups
    rules:
      # 1 for each group on each of its topics, with the group's owner or else the topic's.
      - record: group_topic:partwise_owner:info
        expr: |
          group without (status) (
              partwise_group_status
            * on (job, instance, group) group_left (owner) partwise_group_info{owner!=""}
          or on (job, instance, group, topic)
              partwise_group_status
            * on (job, instance, topic) group_left (owner) partwise_topic_info
          )

      - alert: PartwiseGroupPastMaxLag
        expr: |
          (partwise_group_lag_seconds > partwise_group_max_lag_seconds)
          * on (job, instance, group, topic) group_left (owner) group_topic:partwise_owner:info
        # Longer than a deploy or a rebalance.
        for: 5m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.group }} is {{ $value | humanizeDuration }} behind on {{ $labels.topic }}'
          description: >-
            {{- $it := printf "{instance=%q,group=%q,topic=%q}" $labels.instance $labels.group $labels.topic -}}
            It has promised {{ range print "partwise_group_max_lag_seconds" $it | query }}{{ .Value | humanizeDuration }}{{ end }}.
            {{- range print "partwise_group_lag_messages" $it | query }} {{ .Value | humanize }} messages are waiting.{{ end }}
            {{- range print "partwise_group_catch_up_seconds" $it | query }} At this pace it catches up in {{ .Value | humanizeDuration }}.{{ end }}
          runbook_url: docs/runbook.md#partwisegrouppastmaxlag

      - alert: PartwiseGroupStalled
        expr: |
          (partwise_group_stalled == 1)
          * on (job, instance, group, topic) group_left (owner) group_topic:partwise_owner:info
        # partwise has already waited for several commits before it says so.
        for: 5m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.group }} has stopped reading {{ $labels.topic }}'
          description: >-
            {{- $it := printf "{instance=%q,group=%q,topic=%q}" $labels.instance $labels.group $labels.topic -}}
            Its committed offsets stand still on a partition that has work.
            {{- range print "partwise_group_lag_messages" $it | query }} {{ .Value | humanize }} messages are waiting.{{ end }}
            {{- range print "partwise_group_lag_seconds" $it | query }} The oldest is {{ .Value | humanizeDuration }} old.{{ end }}
          runbook_url: docs/runbook.md#partwisegroupstalled

      - alert: PartwiseGroupAboutToLoseData
        # Six hours leave time to wake up and raise the retention. Anything later can wait.
        expr: |
          (partwise_group_data_loss_in_seconds < 6 * 3600)
          * on (job, instance, group, topic) group_left (owner) group_topic:partwise_owner:info
        for: 5m
        labels: {severity: page}
        annotations:
          summary: >-
            {{ $labels.group }} {{ if gt $value 0.0 }}loses unread messages of {{ $labels.topic }} in
            {{ $value | humanizeDuration }}{{ else }}is losing unread messages of {{ $labels.topic }}{{ end }}
          description: >-
            {{- $it := printf "{instance=%q,group=%q,topic=%q}" $labels.instance $labels.group $labels.topic -}}
            Its lag is gaining on the topic's retention.
            {{- range print "partwise_group_lag_messages" $it | query }} {{ .Value | humanize }} messages are waiting.{{ end }}
          runbook_url: docs/runbook.md#partwisegroupabouttolosedata

      - alert: PartwiseGroupNeedsConsumers
        expr: |
          group_topic:partwise_owner:info
          and on (job, instance, group, topic) partwise_group_status{status="needs_consumers"}
        # Gives a rollout or an autoscaler its chance.
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.group }} needs more consumers on {{ $labels.topic }}'
          description: >-
            {{- $group := printf "instance=%q,group=%q" $labels.instance $labels.group -}}
            {{- range printf "partwise_group_members{%s}" $group | query }}It has {{ .Value }} members. {{ end }}
            {{- range printf "partwise_group_recommended_consumers{%s,topic=%q}" $group $labels.topic | query }}Run {{ .Value }}. {{ end -}}
            The topic has enough partitions.
          runbook_url: docs/runbook.md#partwisegroupneedsconsumers

  - name: partwise-topics
    rules:
      - alert: PartwiseTopicUnderPartitioned
        expr: |
          partwise_topic_info
          and on (job, instance, topic) partwise_topic_status{status="under_partitioned"}
        # Partitions cannot be taken away again, so the advice has to last for three windows.
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.topic }} needs more partitions'
          description: >-
            {{- $it := printf "{instance=%q,topic=%q}" $labels.instance $labels.topic -}}
            It has {{ range print "partwise_topic_partitions" $it | query }}{{ .Value }}{{ end }}
            {{- range print "partwise_topic_required_partitions" $it | query }} and requires at least {{ .Value }}{{ end }}
            {{- range print "partwise_topic_peak_messages_per_second" $it | query }} for its peak of {{ .Value | humanize }} messages a second{{ end }}.
            {{- range print "partwise_topic_recommended_partitions" $it | query }} Grow it to {{ .Value }}, then add consumers.{{ end }}
          runbook_url: docs/runbook.md#partwisetopicunderpartitioned

      - alert: PartwiseTopicSkewed
        expr: |
          partwise_topic_info
          and on (job, instance, topic) partwise_topic_status{status="skewed"}
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: 'One partition or member of {{ $labels.topic }} is given more than it can do'
          description: >-
            {{- $it := printf "{instance=%q,topic=%q}" $labels.instance $labels.topic -}}
            {{- range print "partwise_topic_skew_ratio" $it | query }}The busiest partition takes {{ printf "%.1f" .Value }} times the mean. {{ end -}}
            More partitions will not help: look at the key and the assignment.
          runbook_url: docs/runbook.md#partwisetopicskewed

      - alert: PartwiseTopicOutgrowingPartitions
        expr: |
          (partwise_topic_under_partitioned_in_seconds{bound="estimate"} < 30 * 86400
            unless on (job, instance, topic) partwise_topic_status{status="under_partitioned"})
          * on (job, instance, topic) group_left (owner) partwise_topic_info
        # The forecast moves once a day.
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.topic }} will be short of partitions in about {{ $value | humanizeDuration }}'
          description: >-
            {{- $it := printf "{instance=%q,topic=%q}" $labels.instance $labels.topic -}}
            It has {{ range print "partwise_topic_partitions" $it | query }}{{ .Value }}{{ end }} partitions
            {{- range print "partwise_topic_peak_monthly_growth_ratio" $it | query }}, and its daily peak grows by {{ .Value | humanizePercentage }} a month{{ end }}.
          runbook_url: docs/runbook.md#partwisetopicoutgrowingpartitions

  # These are for whoever runs the cluster: they have no `owner`.
  - name: partwise-cluster
    rules:
      - alert: PartwisePartitionsUnavailable
        expr: partwise_cluster_unhealthy_partitions{state=~"offline|below_min_in_sync"} > 0
        # Longer than a leader election or a broker's restart.
        for: 5m
        labels: {severity: page}
        annotations:
          summary: 'Partitions that are {{ $labels.state | reReplaceAll "_" " " }}: {{ $value }}'
          description: They refuse writes with acks=all. The capacity dashboard names their topics.
          runbook_url: docs/runbook.md#partwisepartitionsunavailable

      - alert: PartwisePartitionsUnderReplicated
        expr: partwise_cluster_unhealthy_partitions{state="under_replicated"} > 0
        # Longer than most rolling restarts.
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: 'Partitions that are under-replicated: {{ $value }}'
          description: One more failure may stop their writes. The capacity dashboard names their topics.
          runbook_url: docs/runbook.md#partwisepartitionsunderreplicated

      - alert: PartwiseClusterOverBudget
        expr: partwise_cluster_replicas and on (job, instance) partwise_finding{kind="over_budget"}
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: 'The cluster is over its budget, with {{ $value }} replicas'
          description: >-
            {{- $it := printf "{instance=%q}" $labels.instance -}}
            It has {{ range print "partwise_brokers" $it | query }}{{ .Value }}{{ end }} brokers
            {{- range print "partwise_cluster_recommended_brokers" $it | query }}, and needs {{ .Value }} with all the advice applied{{ end }}.
          runbook_url: docs/runbook.md#partwiseclusteroverbudget

  - name: partwise-itself
    rules:
      - alert: PartwiseDown
        expr: up{job="partwise"} == 0 or absent(up{job="partwise"})
        for: 5m
        labels: {severity: page}
        annotations:
          summary: 'Prometheus cannot scrape partwise{{ with $labels.instance }} at {{ . }}{{ end }}'
          description: No alert on lag, stalls or retention can fire until it is back.
          runbook_url: docs/runbook.md#partwisedown

      - alert: PartwiseStale
        # The second half catches a daemon that serves, but whose loop has stopped.
        expr: |
          partwise_sampling_stale == 1
          or time() - partwise_last_sample_timestamp_seconds > 300 + 3 * partwise_sample_interval_seconds
        for: 5m
        labels: {severity: page}
        annotations:
          summary: 'partwise at {{ $labels.instance }} has no fresh data from Kafka'
          description: >-
            {{- with printf "time() - partwise_last_sample_timestamp_seconds{instance=%q}" $labels.instance | query -}}
            The last sample is {{ . | first | value | humanizeDuration }} old.
            {{- else }}The cluster has not answered since partwise started.{{ end }}
            `partwise check` says why.
          runbook_url: docs/runbook.md#partwisestale

      - alert: PartwiseConfigNotReloaded
        expr: partwise_config_last_reload_successful == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: 'partwise at {{ $labels.instance }} refused its new config'
          description: The old one is still in force, and the next restart will fail. The log says why.
          runbook_url: docs/runbook.md#partwiseconfignotreloaded

      - alert: PartwiseStateNotSaved
        expr: |
          time() - partwise_state_last_save_timestamp_seconds > 3600
            and increase(partwise_state_save_errors_total[1h]) > 0
          or partwise_state_save_errors_total > 0 unless partwise_state_last_save_timestamp_seconds
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: 'partwise at {{ $labels.instance }} cannot save its history'
          description: A restart would lose what it has learnt since the last save. The log says why.
          runbook_url: docs/runbook.md#partwisestatenotsaved
