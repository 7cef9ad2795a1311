# Alerts for partwise. `severity` is `page` where a service has stopped, has broken its promise or is
# about to lose data, and `ticket` where the cure is planned work: nobody is woken to add partitions.
# docs/monitoring.md has the rest.
#
# The rules come in three parts: the condition of each alert, which is where to change a threshold;
# the steps that all conditions go through; and the alerts. No group may have more than 20 rules, which
# is Mimir's default limit. Each part may therefore see the one before it an evaluation late.
#
# To name Kafka clusters by another label, replace the whole word `cluster` throughout this file.
# No alert's text uses that word.
groups:
  # 1. The conditions, as each replica of partwise sees them. An `[[accepted]]` entry in its
  # config quiets a ticket, and never a page.
  - name: partwise-group-conditions
    rules:
      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupPastMaxLag}
        expr: partwise_group_lag_seconds > partwise_group_max_lag_seconds

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupStalled}
        expr: partwise_group_stalled == 1

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupAboutToLoseData}
        # Six hours leave time to wake up and raise the retention. Anything later can wait.
        expr: partwise_group_data_loss_in_seconds < 6 * 3600

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupAboutToSkip}
        expr: partwise_group_unowned_messages > 0

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupSkipped}
        expr: |
          partwise_group_skipped_messages
          unless on (job, instance, group, exported_group, topic)
          partwise_group_accepted_until_timestamp_seconds{what="losing_data"}

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupFallingBehind}
        # Beside a worse status, `lagging` is a finding. Where that status has a ticket, one is enough.
        expr: |
          group without (status, kind) (
            partwise_group_status{status="lagging"} or partwise_finding{kind="lagging"}
          )
          unless on (job, instance, group, exported_group, topic) (
            partwise_group_accepted_until_timestamp_seconds{what="lagging"}
            or partwise_group_status{status="needs_consumers"}
            or partwise_group_status{status=~"under_partitioned|skewed"}
              and on (job, instance, topic, status) partwise_topic_status
          )

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupSlowed}
        expr: |
          group without (kind) (partwise_finding{kind="consumer_slowed"})
          unless on (job, instance, group, exported_group, topic)
          partwise_group_accepted_until_timestamp_seconds{what="consumer_slowed"}

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupNeedsConsumers}
        expr: |
          group without (status) (partwise_group_status{status="needs_consumers"})
          unless on (job, instance, group, exported_group, topic)
          partwise_group_accepted_until_timestamp_seconds{what="needs_consumers"}

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupFinding}
        expr: |
          partwise_finding{kind=~"unowned_partitions|commit_beyond_end|open_transaction|never_commits|may_have_stopped"}
          unless on (job, instance, group, exported_group, topic, kind)
          label_replace(partwise_group_unowned_messages, "kind", "unowned_partitions", "", "")
          unless on (job, instance, group, exported_group, topic, kind)
          label_replace(partwise_group_accepted_until_timestamp_seconds, "kind", "$1", "what", "(.+)")

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupRetention}
        # A loss that is over, or one that is not due within the hours that page.
        expr: |
          partwise_finding{kind=~"data_lost|retention_risk"}
          unless on (job, instance, group, exported_group, topic) (
            partwise_group_data_loss_in_seconds < 6 * 3600
            or partwise_group_accepted_until_timestamp_seconds{what="losing_data"}
          )

      - record: group_topic:partwise_condition:value
        labels: {alertname: PartwiseGroupFarBehind}
        # Unless a promise, a stall or a status already raises an alert of its own.
        expr: |
          partwise_group_lag_seconds
          and on (job, instance, group, exported_group, topic) partwise_group_trouble{trouble="far_behind"}
          unless on (job, instance, group, exported_group, topic) (
            partwise_group_max_lag_seconds
            or partwise_group_trouble{trouble="stalled"}
            or partwise_group_status{status=~"under_partitioned|needs_consumers|skewed|lagging"}
            or partwise_group_accepted_until_timestamp_seconds{what="far_behind"}
          )

      # A group that has left a topic has no status there, so this takes the topic's owner.
      - record: instance:partwise_condition:value
        labels: {alertname: PartwiseGroupLeftTopic}
        expr: |
          group without (kind) (
            partwise_finding{kind="left_topic"}
            * on (job, instance, topic) group_left (owner, exported_owner) partwise_topic_info
          )
          and on (job, instance, topic) max_over_time(partwise_topic_messages_per_second[6h]) > 0
          unless on (job, instance, group, exported_group, topic)
          partwise_group_accepted_until_timestamp_seconds{what="left_topic"}

  - name: partwise-cluster-conditions
    rules:
      - record: instance:partwise_condition:value
        labels: {alertname: PartwiseTopicUnderPartitioned}
        expr: |
          partwise_topic_info
          and on (job, instance, topic) partwise_topic_status{status="under_partitioned"}
          unless on (job, instance, topic) partwise_topic_grows_with_another
          unless on (job, instance, topic) partwise_topic_accepted_until_timestamp_seconds{what="under_partitioned"}

      - record: instance:partwise_condition:value
        labels: {alertname: PartwiseTopicSkewed}
        expr: |
          partwise_topic_info
          and on (job, instance, topic) partwise_topic_status{status="skewed"}
          unless on (job, instance, topic) partwise_topic_accepted_until_timestamp_seconds{what="skewed"}

      - record: instance:partwise_condition:value
        labels: {alertname: PartwiseTopicOutgrowingPartitions}
        expr: |
          (partwise_topic_under_partitioned_in_seconds{bound="estimate"} < 30 * 86400
            unless on (job, instance, topic) partwise_topic_status{status="under_partitioned"})
          * on (job, instance, topic) group_left (owner) partwise_topic_info
          unless on (job, instance, topic) partwise_topic_accepted_until_timestamp_seconds{what="outgrowing"}

      - record: instance:partwise_condition:value
        labels: {alertname: PartwisePartitionsUnavailable}
        expr: partwise_cluster_unhealthy_partitions{state=~"offline|below_min_in_sync"} > 0

      - record: instance:partwise_condition:value
        labels: {alertname: PartwisePartitionsUnderReplicated}
        expr: partwise_cluster_unhealthy_partitions{state="under_replicated"} > 0

      - record: instance:partwise_condition:value
        labels: {alertname: PartwiseDiskAboutToFill}
        expr: partwise_broker_disk_full_in_seconds < 6 * 3600

      - record: instance:partwise_condition:value
        labels: {alertname: PartwiseDiskFilling}
        expr: |
          min without (broker, path) (partwise_broker_disk_full_in_seconds) >= 6 * 3600
          and on (job, instance) partwise_finding{kind="disk_filling"}

      - record: instance:partwise_condition:value
        labels: {alertname: PartwiseClusterOverBudget}
        expr: partwise_cluster_replicas and on (job, instance) partwise_finding{kind="over_budget"}

      - record: instance:partwise_condition:value
        labels: {alertname: PartwiseCannotReadAll}
        expr: partwise_sampling_incomplete == 1

  # 2. The steps that all conditions go through, in this order.
  - name: partwise-steps
    rules:
      # 1 for each group on each of its topics, with the group's owner or else the topic's.
      # Where the target has a label `group` of its own, Prometheus calls ours `exported_group`.
      - record: group_topic:partwise_owner:info
        expr: |
          group without (status) (
              partwise_group_status
            * on (job, instance, group, exported_group) group_left (owner, exported_owner)
              partwise_group_info{owner!=""}
          or on (job, instance, group, exported_group, topic)
              partwise_group_status
            * on (job, instance, topic) group_left (owner, exported_owner) partwise_topic_info
          )

      # With our own `group` and `owner`, whatever the target's labels are called.
      - record: replica:partwise_condition:value
        expr: |
          max without (exported_group, exported_owner) (
            label_replace(label_replace(
                group_topic:partwise_condition:value
              * on (job, instance, group, exported_group, topic) group_left (owner, exported_owner)
                group_topic:partwise_owner:info
              or instance:partwise_condition:value,
            "group", "$1", "exported_group", "(.+)"), "owner", "$1", "exported_owner", "(.+)")
          )

      # One series for each subject, however many replicas report it: those are the targets with the
      # same `cluster` label. If other labels tell your replicas apart, add them to this list.
      - record: cluster:partwise_condition:value
        expr: |
          max without (instance, pod, replica) (replica:partwise_condition:value{cluster!=""})
          or replica:partwise_condition:value{cluster=""}

      # What no replica can judge just now: a group on a topic, a topic, or a whole cluster. A cluster
      # is given up an hour after its last scrape, so that the alerts of one that is gone do end.
      - record: cluster:partwise_topics:count
        expr: count by (job, cluster) (partwise_topic_info)

      - record: cluster:partwise_unknown:info
        expr: |
          group by (job, cluster, group, topic) (label_replace(
            min by (job, cluster, group, exported_group, topic) (partwise_group_stale) == 1,
          "group", "$1", "exported_group", "(.+)"))
          or min by (job, cluster, topic) (partwise_topic_stale) == 1
          or (
            group by (job, cluster, topic) (partwise_topic_status{status="learning"})
            unless on (job, cluster, topic) partwise_topic_status{status!="learning"}
          )
          or (
            group by (job, cluster) (last_over_time(cluster:partwise_topics:count[1h]))
            unless on (job, cluster) (partwise_topic_info unless on (job, instance) partwise_sampling_stale == 1)
          )

      # Not knowing is no cure. While its subject is unknown, an alert that fires goes on firing, and
      # one that is pending waits for three minutes: enough for a restart, and less than any `for`.
      - record: cluster:partwise_condition:recent
        expr: |
          last_over_time(cluster:partwise_condition:value[3m])
          or cluster:partwise_condition:held
            and on (alertname, job, cluster, group, topic, kind, state)
            ALERTS{alertname=~"Partwise.+", alertstate="firing"}

      # The ranges bridge the evaluation in which a subject is known again, and its condition not yet.
      - record: cluster:partwise_condition:held
        expr: |
          cluster:partwise_condition:value
          or cluster:partwise_condition:recent and on (job, cluster, group, topic)
            last_over_time(cluster:partwise_unknown:info[90s])
          or cluster:partwise_condition:recent and on (job, cluster, topic)
            last_over_time(cluster:partwise_unknown:info{group=""}[90s])
          or cluster:partwise_condition:recent and on (job, cluster)
            last_over_time(cluster:partwise_unknown:info{topic=""}[90s])

  # 3. The alerts.
  - name: partwise-group-alerts
    rules:
      - alert: PartwiseGroupPastMaxLag
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupPastMaxLag"}
        # Longer than a deploy or a rebalance.
        for: 5m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.group }} is {{ $value | humanizeDuration }} behind on {{ $labels.topic }}'
          description: &cause >-
            {{- $at := printf "cluster=%q" $labels.cluster -}}
            {{- with $labels.instance }}{{ $at = printf "instance=%q" . }}{{ end -}}
            {{- $it := printf "%s,topic=%q,exported_group=%q" $at $labels.topic $labels.group -}}
            {{- if not (printf "partwise_group_status{%s}" $it | query) -}}
            {{- $it = printf "%s,topic=%q,group=%q" $at $labels.topic $labels.group -}}
            {{- end -}}
            {{- $cause := "partwise gives no cause just now." -}}
            {{- with printf "partwise_group_cause_info{%s}" $it | query }}{{ $cause = . | first | label "detail" }}{{ end -}}
            {{ $cause }}
            {{- range printf "max(partwise_group_lag_messages{%s}) > 0" $it | query }} Waiting: {{ .Value | humanize }} messages
            {{- range printf "max(partwise_group_lag_seconds{%s})" $it | query }}, the oldest for
            {{- if printf "partwise_group_lag_seconds_info{%s,basis='lower_bound'}" $it | query }} at least
            {{- else }} about{{ end }} {{ .Value | humanizeDuration }}{{ end }}.{{ end }}
            {{- range printf "max(partwise_group_max_lag_seconds{%s})" $it | query }} The limit set for it is {{ .Value | humanizeDuration }}.{{ end }}
            {{- $catchUp := printf "max(partwise_group_catch_up_seconds{%s}) > 0" $it | query }}
            {{- range $catchUp }} At this pace it catches up in {{ .Value | humanizeDuration }}.{{ end }}
            {{- $members := printf "max(partwise_group_members and on (job, instance, group, exported_group) partwise_group_status{%s})" $it }}
            {{- $before := printf "max(partwise_group_earlier_processing_seconds{%s})" $it | query }}
            {{- range printf "max(partwise_group_processing_seconds{%s,bound='estimate'})" $it | query }} A message takes it {{ .Value | humanizeDuration }}
            {{- range $before }}, and took {{ .Value | humanizeDuration }} before{{ end }}.{{ end }}
            {{- if eq $labels.alertname "PartwiseGroupStalled" }}
            {{- with printf "min(partwise_group_data_loss_in_seconds{%s}) < 6 * 3600" $it | query }}
            Unread messages are lost in {{ . | first | value | humanizeDuration }}. First: raise the retention, as the link says. Then
            {{- else }} First:{{ end }}
            {{- if print $members " == 0" | query }}
            start the application, or restart it if it is running.
            {{- else }}
            restart the stuck consumer, which the link names.
            If it stops at the same offset again, it cannot handle that message: the runbook says how to skip it.
            {{- end }}
            It has worked when its offset moves and the waiting messages go down. This alert then ends by itself.
            {{- else if eq $labels.alertname "PartwiseGroupSlowed" }}
            First: {{ if match "deploy" $cause }}roll that deploy back{{ else }}check the databases and services that it calls, and what was changed{{ end }}.
            The link shows when it began.
            It has worked when the link shows {{ with $before }}about {{ . | first | value | humanizeDuration }}{{ else }}the earlier time for{{ end }} a message again.
            Go by that, since this alert also ends after a day at the slower time.
            {{- else if and (match "NeedsConsumers|PastMaxLag" $labels.alertname) (printf "partwise_group_status{%s,status='needs_consumers'}" $it | query) }}
            First: run {{ with printf "max(partwise_group_recommended_consumers{%s})" $it | query }}{{ . | first | value }}{{ else }}more{{ end }} consumers
            {{- range query $members }} (it has {{ .Value }}){{ end }}.
            It has worked when the link no longer asks for consumers, and the waiting messages go down.
            {{- else if and $catchUp (match "PastMaxLag|FarBehind" $labels.alertname) }}
            First: decide whether that is soon enough. If it is, wait: this alert ends by itself. If not, open the link.
            {{- else }}
            First: open the link, and do what it says of {{ $labels.group }}.
            {{- if match "PastMaxLag|FallingBehind|FarBehind" $labels.alertname }} It has worked when the waiting messages go down, and the link gives a time to catch up.{{ end }}
            {{- end }}
          page_url: &page >-
            {{- $it := printf "{job=%q,cluster=%q}" $labels.job $labels.cluster -}}
            {{- with $labels.instance }}{{ $it = printf "{instance=%q}" . }}{{ end -}}
            {{- with print "last_over_time(partwise_page_info" $it "[1h])" | query }}{{ . | first | label "url" }}
            {{- else }}{{ with or (print "up" $it " == 1" | query) (print "up" $it | query) | sortByLabel "instance" }}http://{{ . | first | label "instance" }}{{ end }}{{ end -}}
            /
            {{- with $labels.topic }}#topic={{ urlquery . }}{{ end }}
            {{- if match "^PartwiseGroup" $labels.alertname }}&group={{ urlquery $labels.group }}{{ end }}
          runbook_url: docs/runbook.md#partwisegrouppastmaxlag

      - alert: PartwiseGroupStalled
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupStalled"}
        # partwise has already waited for several commits before it says so.
        for: 5m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.group }} has stopped reading {{ $labels.topic }}'
          description: *cause
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupstalled

      - alert: PartwiseGroupAboutToLoseData
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupAboutToLoseData"}
        for: 5m
        labels: {severity: page}
        annotations:
          summary: >-
            {{ $labels.group }} {{ if gt $value 0.0 }}loses unread messages of {{ $labels.topic }} in
            {{ $value | humanizeDuration }}{{ else }}is losing unread messages of {{ $labels.topic }}{{ end }}
          description: *cause
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupabouttolosedata

      - alert: PartwiseGroupAboutToSkip
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupAboutToSkip"}
        # The group finds the new partitions within five minutes, and skips at that moment.
        for: 1m
        labels: {severity: page}
        annotations:
          summary: '{{ $labels.group }} may skip {{ $value | humanize }} messages on new partitions of {{ $labels.topic }}'
          description: &skips >-
            The topic was grown, and messages came to the new partitions before the group had them.
            Do not just restart it. First: open the link, which has the offsets, and the steps that make it read them.
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupabouttoskip

      - alert: PartwiseGroupSkipped
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupSkipped"}
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.group }} has skipped up to {{ $value | humanize }} messages of {{ $labels.topic }}'
          description: *skips
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupskipped

      - alert: PartwiseGroupFallingBehind
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupFallingBehind"}
        # One burst leaves the status for up to ten minutes.
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.group }} keeps falling behind on {{ $labels.topic }}'
          description: *cause
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupfallingbehind

      - alert: PartwiseGroupSlowed
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupSlowed"}
        # Longer than a cold cache after a deploy.
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.group }} has become slower on {{ $labels.topic }}'
          description: *cause
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupslowed

      - alert: PartwiseGroupNeedsConsumers
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupNeedsConsumers"}
        # Gives a rollout or an autoscaler its chance.
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.group }} needs more consumers on {{ $labels.topic }}'
          description: *cause
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupneedsconsumers

      - alert: PartwiseGroupFinding
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupFinding"}
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.group }} on {{ $labels.topic }}: {{ $labels.kind | reReplaceAll "_" " " }}'
          description: *cause
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupfinding

      - alert: PartwiseGroupRetention
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupRetention"}
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: >-
            {{ $labels.group }} {{ if eq $labels.kind "data_lost" }}has lost unread messages
            {{- else }}is close to losing unread messages{{ end }} of {{ $labels.topic }}
          description: *cause
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupretention

      - alert: PartwiseGroupFarBehind
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupFarBehind"}
        # Long enough to work off most outages.
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.group }} is {{ $value | humanizeDuration }} behind on {{ $labels.topic }}'
          description: *cause
          page_url: *page
          runbook_url: docs/runbook.md#partwisegroupfarbehind

      - alert: PartwiseGroupLeftTopic
        expr: cluster:partwise_condition:held{alertname="PartwiseGroupLeftTopic"}
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.group }} no longer reads {{ $labels.topic }}, which still gets messages'
          description: If that is meant, delete its offsets there. If not, one of its listeners has not started.
          page_url: *page
          runbook_url: docs/runbook.md#partwisegrouplefttopic

  - name: partwise-cluster-alerts
    rules:
      - alert: PartwiseTopicUnderPartitioned
        expr: cluster:partwise_condition:held{alertname="PartwiseTopicUnderPartitioned"}
        # Partitions cannot be taken away again, so the advice has to last for three windows.
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.topic }} needs more partitions'
          description: >-
            {{- $it := printf "{cluster=%q,topic=%q}" $labels.cluster $labels.topic -}}
            {{- with $labels.instance }}{{ $it = printf "{instance=%q,topic=%q}" . $labels.topic }}{{ end -}}
            {{- $status := print "partwise_group_status" $it -}}
            {{- $short := print $status " and partwise_group_status{status='under_partitioned'}" -}}
            {{- $partitions := print "partwise_topic_partitions" $it -}}
            {{- $peak := print "partwise_topic_peak_messages_per_second" $it -}}
            Its {{ range print "max(" $partitions ")" | query }}{{ .Value }} {{ end }}partitions are too few
            {{- $groups := print "group by (group, exported_group) (" $short ")" | query | sortByLabel "group" }}
            {{- range $index, $group := $groups }}
            {{- if $index }},{{ else }} for{{ end }} {{ or $group.Labels.exported_group $group.Labels.group }}{{ end }}
            {{- range print "max(" $peak ")" | query }} at its peak of {{ .Value | humanize }} messages a second{{ end }}
            {{- if $groups }}: even a consumer on each has too much to do{{ end }}.
            {{- $time := print "partwise_group_sufficient_processing_seconds" $it }}
            {{- $fits := print $time " * on (job, instance, topic) group_left () " $peak " < on (job, instance, topic) group_left () " $partitions }}
            {{- $cures := print "min by (group, exported_group) (" $time " and (" $fits ") and on (job, instance, group, exported_group, topic) (" $short "))" | query | sortByLabel "group" }}
            {{ range $cures }}They would do if {{ or .Labels.exported_group .Labels.group }} got down to {{ .Value | humanizeDuration }} a message, with a consumer on each.
            {{ end }}First: open the link, and take its steps in their order. They may begin with a short test on fewer consumers.
            {{- range print "max(partwise_topic_recommended_partitions" $it " > " $partitions ")" | query }} They end with {{ .Value }} partitions
            {{- range print "max by (group, exported_group) (partwise_group_recommended_consumers and on (job, instance, group, exported_group, topic) (" $short "))" | query | sortByLabel "group" }}
            and {{ .Value }} consumers of {{ or .Labels.exported_group .Labels.group }}{{ end }}.
            On the way they can stop producers and consumers, or move to a new topic, so read them all and agree on a time.
            Do not just run `--alter`: that skips and reorders messages, and cannot be undone.{{ end }}
            {{- range $index, $reader := print "group by (group, exported_group, owner, exported_owner) (partwise_group_info{owner!=''} and on (job, instance, group, exported_group) " $status ")" | query | sortByLabel "group" }}
            {{- if $index }},{{ else }} Tell the teams that read it:{{ end }} {{ or $reader.Labels.exported_owner $reader.Labels.owner }}
            ({{ or $reader.Labels.exported_group $reader.Labels.group }}){{ end }}
            {{- if print "partwise_group_info{owner!=''} and on (job, instance, group, exported_group) " $status | query }}.{{ end }}
            {{- if print "partwise_topic_peak_provisional" $it " == 1" | query }}
            Before you add partitions, make sure that this peak recurs: under three days of traffic are on record.{{ end }}
            It has worked when the waiting messages go down and stay down, and this alert ends.
          page_url: *page
          runbook_url: docs/runbook.md#partwisetopicunderpartitioned

      - alert: PartwiseTopicSkewed
        expr: cluster:partwise_condition:held{alertname="PartwiseTopicSkewed"}
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.topic }} is skewed: its load is too uneven for its consumers'
          description: >-
            {{- $it := printf "{cluster=%q,topic=%q}" $labels.cluster $labels.topic -}}
            {{- with $labels.instance }}{{ $it = printf "{instance=%q,topic=%q}" . $labels.topic }}{{ end -}}
            {{- $skewed := " and on (job, instance, group, exported_group, topic) partwise_group_status{status='skewed'}" -}}
            {{- $cures := print "min by (group, exported_group) (partwise_group_sufficient_processing_seconds" $it $skewed ")" | query | sortByLabel "group" -}}
            {{- range print "group by (group, exported_group, detail) (partwise_group_cause_info" $it $skewed ")" | query | sortByLabel "group" }}
            {{- or .Labels.exported_group .Labels.group }}: {{ .Labels.detail }} {{ end -}}
            {{- range print "max(100 * partwise_topic_skew_ratio" $it " / partwise_topic_partitions" $it ")" | query }}The busiest partition gets {{ printf "%.0f" .Value }}% of the messages. {{ end -}}
            {{- if $cures -}}
            More partitions or consumers will not help, since all messages with one key go to one partition.
            First: find the key that fills that partition. The runbook has the command.
            If its messages may be handled in any order, have the producer send them under several keys, such as with a random suffix.
            If their order matters, keep the key
            {{- range $cures }}, and get {{ or .Labels.exported_group .Labels.group }} down to {{ .Value | humanizeDuration }} a message{{ end }}.
            {{- else -}}
            More partitions will not help. First: open the link. It says whether to spread the keys, or to share the partitions evenly among the consumers.
            {{- end }}
            It has worked when the waiting messages go down and stay down, and this alert ends.
          page_url: *page
          runbook_url: docs/runbook.md#partwisetopicskewed

      - alert: PartwiseTopicOutgrowingPartitions
        expr: cluster:partwise_condition:held{alertname="PartwiseTopicOutgrowingPartitions"}
        # The forecast moves once a day.
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: '{{ $labels.topic }} will be short of partitions in about {{ $value | humanizeDuration }}'
          description: >-
            {{- $it := printf "{cluster=%q,topic=%q}" $labels.cluster $labels.topic -}}
            {{- with $labels.instance }}{{ $it = printf "{instance=%q,topic=%q}" . $labels.topic }}{{ end -}}
            It has {{ range print "max(partwise_topic_partitions" $it ")" | query }}{{ .Value }}{{ end }} partitions
            {{- range print "max(partwise_topic_peak_monthly_growth_ratio" $it ")" | query }}, and its daily peak grows by {{ .Value | humanizePercentage }} a month{{ end }}.
            First: open the link, and plan its steps for before then.
          page_url: *page
          runbook_url: docs/runbook.md#partwisetopicoutgrowingpartitions

      # The rest are for whoever runs the cluster: they have no `owner`.
      - alert: PartwisePartitionsUnavailable
        expr: cluster:partwise_condition:held{alertname="PartwisePartitionsUnavailable"}
        # Longer than a leader election or a broker's restart.
        for: 5m
        labels: {severity: page}
        annotations:
          summary: 'Partitions that are {{ $labels.state | reReplaceAll "_" " " }}: {{ $value }}'
          description: They refuse writes with acks=all. The link names their topics.
          page_url: *page
          runbook_url: docs/runbook.md#partwisepartitionsunavailable

      - alert: PartwisePartitionsUnderReplicated
        expr: cluster:partwise_condition:held{alertname="PartwisePartitionsUnderReplicated"}
        # Longer than most rolling restarts.
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: 'Partitions that are under-replicated: {{ $value }}'
          description: One more failure may stop their writes. The link names their topics.
          page_url: *page
          runbook_url: docs/runbook.md#partwisepartitionsunderreplicated

      - alert: PartwiseDiskAboutToFill
        expr: cluster:partwise_condition:held{alertname="PartwiseDiskAboutToFill"}
        # Three reads of the sizes.
        for: 15m
        labels: {severity: page}
        annotations:
          summary: 'The disk {{ $labels.path }} of broker {{ $labels.broker }} is full in about {{ $value | humanizeDuration }}'
          description: A full disk stops its broker. The link says what fills it.
          page_url: *page
          runbook_url: docs/runbook.md#partwisediskabouttofill

      - alert: PartwiseDiskFilling
        expr: cluster:partwise_condition:held{alertname="PartwiseDiskFilling"}
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: 'A broker''s disk is full in about {{ $value | humanizeDuration }}'
          description: The link says which, and what fills it.
          page_url: *page
          runbook_url: docs/runbook.md#partwisediskfilling

      - alert: PartwiseClusterOverBudget
        expr: cluster:partwise_condition:held{alertname="PartwiseClusterOverBudget"}
        for: 6h
        labels: {severity: ticket}
        annotations:
          summary: 'Kafka is over its budget, with {{ $value }} replicas'
          description: >-
            {{- $it := printf "{cluster=%q}" $labels.cluster -}}
            {{- with $labels.instance }}{{ $it = printf "{instance=%q}" . }}{{ end -}}
            It has {{ range print "max(partwise_brokers" $it ")" | query }}{{ .Value }}{{ end }} brokers
            {{- range print "max(partwise_cluster_recommended_brokers" $it ")" | query }}, and needs {{ .Value }} with all the advice applied{{ end }}.
          page_url: *page
          runbook_url: docs/runbook.md#partwiseclusteroverbudget

      - alert: PartwiseCannotReadAll
        expr: cluster:partwise_condition:held{alertname="PartwiseCannotReadAll"}
        # Longer than a broker's restart.
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: partwise cannot read some topics or groups
          description: >-
            {{- range printf "max by (kind) (partwise_unreadable{cluster=%q}) > 0" $labels.cluster | query | sortByLabel "kind" -}}
            Unreadable {{ .Labels.kind }}s: {{ .Value }}. {{ end -}}
            No new alert can fire for what it cannot read. The link gives the error.
          page_url: *page
          runbook_url: docs/runbook.md#partwisecannotreadall

  # Targets with the same `cluster` label and the same filters are replicas, and one of them is enough to keep watch.
  - name: partwise-itself
    rules:
      - alert: PartwiseDown
        expr: |
          max without (instance, pod, replica) (up{job="partwise", cluster!=""}) == 0
          or up{job="partwise", cluster=""} == 0
          or absent(up{job="partwise"})
        for: 5m
        labels: {severity: page}
        annotations:
          summary: >-
            Prometheus cannot scrape partwise
            {{- range $index, $it := printf "up{job='partwise',cluster=%q} == 0" $labels.cluster | query | sortByLabel "instance" }}
            {{- if $index }},{{ else }} at{{ end }} {{ $it.Labels.instance }}{{ end }}
          description: No new alert on lag, stalls or retention can fire until it is back.
          runbook_url: docs/runbook.md#partwisedown

      # The second half catches a daemon that serves, but whose loop has stopped.
      - record: instance:partwise_stale:bool
        expr: |
          partwise_sampling_stale == 1
          or time() - partwise_last_sample_timestamp_seconds > bool 300 + 3 * partwise_sample_interval_seconds
          or partwise_sampling_stale

      - alert: PartwiseStale
        # The range bridges a restart, which is the first thing that anyone tries.
        expr: |
          min without (instance, pod, replica) (last_over_time(instance:partwise_stale:bool{cluster!=""}[3m])) == 1
          or last_over_time(instance:partwise_stale:bool{cluster=""}[3m]) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: 'partwise{{ with $labels.instance }} at {{ . }}{{ end }} has no fresh data from Kafka'
          description: >-
            {{- $it := printf "cluster=%q" $labels.cluster -}}
            {{- with $labels.instance }}{{ $it = printf "instance=%q" . }}{{ end -}}
            {{- with printf "time() - max(partwise_last_sample_timestamp_seconds{%s})" $it | query -}}
            The last sample is {{ . | first | value | humanizeDuration }} old.
            {{- else }}Kafka has not answered since partwise started.{{ end }}
            `partwise check` says why.
          page_url: *page
          runbook_url: docs/runbook.md#partwisestale

      # What each instance watches, which is remembered for as long as it is down.
      - record: instance:partwise_scope:info
        expr: partwise_scope_info or (instance:partwise_scope:info and on (job, instance) up == 0)

      # Instances whose topics and groups nobody watches, though others of the cluster are well.
      - record: instance:partwise_unwatched:info
        expr: |
          instance:partwise_scope:info{cluster!=""}
          and on (job, cluster) instance:partwise_stale:bool == 0
          unless on (job, cluster, scope)
            (instance:partwise_scope:info and on (job, instance) instance:partwise_stale:bool == 0)

      - alert: PartwiseShareUnwatched
        expr: group without (scope) (instance:partwise_unwatched:info)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: 'partwise at {{ $labels.instance }} is down or has no fresh data, and has no replica'
          description: The other instances watch other topics or groups. No new alert can fire for its own.
          runbook_url: docs/runbook.md#partwiseshareunwatched

      - alert: PartwiseScalingSignalGone
        expr: |
          group by (job, cluster, group) (label_replace(
            last_over_time(partwise_group_autoscaled[1h])
            unless on (job, cluster, group, exported_group) partwise_group_desired_consumers,
          "group", "$1", "exported_group", "(.+)"))
          and on (job, cluster) instance:partwise_stale:bool == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: 'The autoscaling signal of {{ $labels.group }} has gone'
          description: An autoscaler that follows it keeps its last count, or its fallback.
          runbook_url: docs/runbook.md#partwisescalingsignalgone

      - alert: PartwiseReplicaDown
        expr: |
          group without () (up{job="partwise", cluster!=""} == 0 or instance:partwise_stale:bool{cluster!=""} == 1)
          and on (job, cluster) instance:partwise_stale:bool == 0
          unless on (job, instance) instance:partwise_unwatched:info
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: 'partwise at {{ $labels.instance }} is down, or has no fresh data'
          description: Another replica keeps watch.
          runbook_url: docs/runbook.md#partwisereplicadown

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
