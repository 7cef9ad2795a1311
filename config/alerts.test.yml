# `promtool test rules config/alerts.test.yml`. Beside each subject that must fire stands one that
# must not, and each alert is also shown to be quiet before its `for` has passed. Links have a host only where a
# test has the series that it comes from.
rule_files: [alerts.yml]
evaluation_interval: 1m
group_eval_order:
  - partwise-group-conditions
  - partwise-cluster-conditions
  - partwise-steps
  - partwise-group-alerts
  - partwise-cluster-alerts
  - partwise-itself

tests:
  - name: a group that breaks its promise pages its owner; a short spike does not
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="orders",owner="checkout"}', values: 1x20}
      - {series: 'partwise_group_info{instance="p",group="billing",owner="finance"}', values: 1x20}
      - {series: 'partwise_group_info{instance="p",group="audit"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",cluster="main",group="billing",topic="orders",status="ok"}', values: 1x2 stale}
      - {series: 'partwise_group_status{instance="p",cluster="main",group="billing",topic="orders",status="lagging"}', values: _x3 1x17}
      - {series: 'partwise_group_status{instance="p",cluster="main",group="audit",topic="orders",status="ok"}', values: 1x20}
      - {series: 'partwise_group_lag_seconds{instance="p",cluster="main",group="billing",topic="orders"}', values: 720x20}
      - {series: 'partwise_group_max_lag_seconds{instance="p",cluster="main",group="billing",topic="orders"}', values: 300x20}
      - {series: 'partwise_group_lag_messages{instance="p",cluster="main",group="billing",topic="orders"}', values: 41200x20}
      - {series: 'partwise_group_cause_info{instance="p",cluster="main",group="billing",topic="orders",detail="It has slowed."}', values: 1x20}
      - {series: 'partwise_page_info{instance="p",cluster="main",url="https://partwise.example.com"}', values: 1x20}
      - {series: 'partwise_group_catch_up_seconds{instance="p",cluster="main",group="billing",topic="orders"}', values: 90x20}
      - {series: 'partwise_group_lag_seconds{instance="p",cluster="main",group="audit",topic="orders"}', values: 1 1 900 900 900 900 1x14}
      - {series: 'partwise_group_max_lag_seconds{instance="p",cluster="main",group="audit",topic="orders"}', values: 300x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: PartwiseGroupPastMaxLag}
      - eval_time: 5m
        alertname: PartwiseGroupPastMaxLag
        exp_alerts:
          - exp_labels: {severity: page, owner: finance, cluster: main, group: billing, topic: orders}
            exp_annotations:
              summary: billing is 12m 0s behind on orders
              description: >-
                It has slowed. Waiting: 41.2k messages, the oldest for about 12m 0s. The limit set for it is 5m
                0s. At this pace it catches up in 1m 30s. First: decide whether that is soon enough. If it is,
                wait: this alert ends by itself. If not, open the link.
              page_url: 'https://partwise.example.com/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegrouppastmaxlag

  - name: a stalled group without an owner pages the topic's, whatever its name holds
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="orders",owner="checkout"}', values: 1x20}
      - {series: 'partwise_group_info{instance="p",group="a\"b"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",group="a\"b",topic="orders",status="ok"}', values: 1x20}
      - {series: 'partwise_group_stalled{instance="p",group="a\"b",topic="orders"}', values: 1x20}
      - {series: 'partwise_group_members{instance="p",group="a\"b"}', values: 0x20}
      - {series: 'partwise_group_data_loss_in_seconds{instance="p",group="a\"b",topic="orders"}', values: 7200x20}
      - {series: 'partwise_group_lag_messages{instance="p",group="a\"b",topic="orders"}', values: 50x20}
      - {series: 'partwise_group_lag_seconds{instance="p",group="a\"b",topic="orders"}', values: 600x20}
      - {series: 'partwise_group_lag_seconds_info{instance="p",group="a\"b",topic="orders",basis="lower_bound"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",group="audit",topic="orders",status="ok"}', values: 1x20}
      - {series: 'partwise_group_stalled{instance="p",group="audit",topic="orders"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: PartwiseGroupStalled}
      - eval_time: 5m
        alertname: PartwiseGroupStalled
        exp_alerts:
          - exp_labels: {severity: page, owner: checkout, instance: p, group: 'a"b', topic: orders}
            exp_annotations:
              summary: a"b has stopped reading orders
              description: >-
                partwise gives no cause just now. Waiting: 50 messages, the oldest for at least 10m 0s. Unread
                messages are lost in 2h 0m 0s. First: raise the retention, as the link says. Then start the application, or
                restart it if it is running. It has worked when its offset moves and the waiting messages go down.
                This alert then ends by itself.
              page_url: '/#topic=orders&group=a%22b'
              runbook_url: docs/runbook.md#partwisegroupstalled

  - name: a loss that is over and a lag close to the retention are tickets, unless a page says more
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="logs"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",group="over",topic="logs",status="ok"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",group="close",topic="logs",status="ok"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",group="now",topic="logs",status="ok"}', values: 1x20}
      - {series: 'partwise_finding{instance="p",group="over",topic="logs",kind="data_lost"}', values: 1x20}
      - {series: 'partwise_finding{instance="p",group="close",topic="logs",kind="retention_risk"}', values: 1x20}
      - {series: 'partwise_finding{instance="p",group="now",topic="logs",kind="data_lost"}', values: 1x20}
      - {series: 'partwise_group_data_loss_in_seconds{instance="p",group="now",topic="logs"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: PartwiseGroupRetention}
      - eval_time: 15m
        alertname: PartwiseGroupRetention
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p, group: over, topic: logs, kind: data_lost}
            exp_annotations:
              summary: over has lost unread messages of logs
              description: >-
                partwise gives no cause just now. First: open the link, and do what it says of over.
              page_url: '/#topic=logs&group=over'
              runbook_url: docs/runbook.md#partwisegroupretention
          - exp_labels: {severity: ticket, instance: p, group: close, topic: logs, kind: retention_risk}
            exp_annotations:
              summary: close is close to losing unread messages of logs
              description: >-
                partwise gives no cause just now. First: open the link, and do what it says of close.
              page_url: '/#topic=logs&group=close'
              runbook_url: docs/runbook.md#partwisegroupretention

  - name: a group far behind is a ticket, unless another alert has its cause
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="logs"}', values: 1x40}
      - {series: 'partwise_group_status{instance="p",group="late",topic="logs",status="ok"}', values: 1x40}
      - {series: 'partwise_group_trouble{instance="p",group="late",topic="logs",trouble="far_behind"}', values: 1x40}
      - {series: 'partwise_group_lag_seconds{instance="p",group="late",topic="logs"}', values: 7200x40}
      - {series: 'partwise_group_status{instance="p",group="slow",topic="logs",status="lagging"}', values: 1x40}
      - {series: 'partwise_group_trouble{instance="p",group="slow",topic="logs",trouble="far_behind"}', values: 1x40}
      - {series: 'partwise_group_lag_seconds{instance="p",group="slow",topic="logs"}', values: 7200x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: PartwiseGroupFarBehind}
      - eval_time: 30m
        alertname: PartwiseGroupFarBehind
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p, group: late, topic: logs}
            exp_annotations:
              summary: late is 2h 0m 0s behind on logs
              description: >-
                partwise gives no cause just now. First: open the link, and do what it says of late. It has worked
                when the waiting messages go down, and the link gives a time to catch up.
              page_url: '/#topic=logs&group=late'
              runbook_url: docs/runbook.md#partwisegroupfarbehind

  - name: a topic that a group has left is a ticket for its owner, if it gets messages
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="refunds",owner="checkout"}', values: 1x40}
      - {series: 'partwise_topic_messages_per_second{instance="p",topic="refunds"}', values: 2 0x40}
      - {series: 'partwise_finding{instance="p",group="shop",topic="refunds",kind="left_topic"}', values: 1x40}
      - {series: 'partwise_topic_info{instance="p",topic="old"}', values: 1x40}
      - {series: 'partwise_topic_messages_per_second{instance="p",topic="old"}', values: 0x40}
      - {series: 'partwise_finding{instance="p",group="shop",topic="old",kind="left_topic"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: PartwiseGroupLeftTopic}
      - eval_time: 30m
        alertname: PartwiseGroupLeftTopic
        exp_alerts:
          - exp_labels: {severity: ticket, owner: checkout, instance: p, group: shop, topic: refunds}
            exp_annotations:
              summary: shop no longer reads refunds, which still gets messages
              description: If that is meant, delete its offsets there. If not, one of its listeners has not started.
              page_url: '/#topic=refunds&group=shop'
              runbook_url: docs/runbook.md#partwisegrouplefttopic

  - name: data loss within hours pages, with no owner too; in two days it does not
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="logs"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",group="soon",topic="logs",status="lagging"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",group="now",topic="logs",status="lagging"}', values: 1x20}
      - {series: 'partwise_group_status{instance="p",group="later",topic="logs",status="lagging"}', values: 1x20}
      - {series: 'partwise_group_data_loss_in_seconds{instance="p",group="soon",topic="logs"}', values: 7200x20}
      - {series: 'partwise_group_data_loss_in_seconds{instance="p",group="now",topic="logs"}', values: 0x20}
      - {series: 'partwise_group_data_loss_in_seconds{instance="p",group="later",topic="logs"}', values: 172800x20}
      - {series: 'partwise_group_lag_messages{instance="p",group="soon",topic="logs"}', values: 2000000x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: PartwiseGroupAboutToLoseData}
      - eval_time: 5m
        alertname: PartwiseGroupAboutToLoseData
        exp_alerts:
          - exp_labels: {severity: page, instance: p, group: soon, topic: logs}
            exp_annotations:
              summary: soon loses unread messages of logs in 2h 0m 0s
              description: >-
                partwise gives no cause just now. Waiting: 2M messages. First: open the link, and do what it says
                of soon.
              page_url: '/#topic=logs&group=soon'
              runbook_url: docs/runbook.md#partwisegroupabouttolosedata
          - exp_labels: {severity: page, instance: p, group: now, topic: logs}
            exp_annotations:
              summary: now is losing unread messages of logs
              description: >-
                partwise gives no cause just now. First: open the link, and do what it says of now.
              page_url: '/#topic=logs&group=now'
              runbook_url: docs/runbook.md#partwisegroupabouttolosedata

  - name: messages on new partitions without an owner page, and those that were skipped are a ticket
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="orders",owner="checkout"}', values: 1x40}
      - {series: 'partwise_group_status{instance="p",group="history",topic="orders",status="ok"}', values: 1x40}
      - {series: 'partwise_group_unowned_messages{instance="p",group="history",topic="orders"}', values: 500x40}
      - {series: 'partwise_finding{instance="p",group="history",topic="orders",kind="unowned_partitions"}', values: 1x40}
      - {series: 'partwise_group_status{instance="p",group="audit",topic="orders",status="ok"}', values: 1x40}
      - {series: 'partwise_group_skipped_messages{instance="p",group="audit",topic="orders"}', values: 3278x40}
    alert_rule_test:
      - {eval_time: 0m, alertname: PartwiseGroupAboutToSkip}
      - {eval_time: 4m, alertname: PartwiseGroupSkipped}
      - {eval_time: 35m, alertname: PartwiseGroupFinding}
      - eval_time: 1m
        alertname: PartwiseGroupAboutToSkip
        exp_alerts:
          - exp_labels: {severity: page, owner: checkout, instance: p, group: history, topic: orders}
            exp_annotations:
              summary: history may skip 500 messages on new partitions of orders
              description: &skips >-
                The topic was grown, and messages came to the new partitions before the group had them.
                Do not just restart it. First: open the link, which has the offsets, and the steps that make it read them.
              page_url: '/#topic=orders&group=history'
              runbook_url: docs/runbook.md#partwisegroupabouttoskip
      - eval_time: 5m
        alertname: PartwiseGroupSkipped
        exp_alerts:
          - exp_labels: {severity: ticket, owner: checkout, instance: p, group: audit, topic: orders}
            exp_annotations:
              summary: audit has skipped up to 3.278k messages of orders
              description: *skips
              page_url: '/#topic=orders&group=audit'
              runbook_url: docs/runbook.md#partwisegroupskipped

  - name: too few consumers is a ticket, unless an autoscaler mends it first
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="orders",owner="checkout"}', values: 1x40}
      - {series: 'partwise_group_status{instance="p",group="billing",topic="orders",status="needs_consumers"}', values: 1x40}
      - {series: 'partwise_group_cause_info{instance="p",group="billing",topic="orders",detail="Too few."}', values: 1x40}
      - {series: 'partwise_group_members{instance="p",group="billing"}', values: 2x40}
      - {series: 'partwise_group_recommended_consumers{instance="p",group="billing",topic="orders"}', values: 6x40}
      - {series: 'partwise_group_status{instance="p",group="scaled",topic="orders",status="needs_consumers"}', values: 1x10 stale}
      - {series: 'partwise_group_status{instance="p",group="audit",topic="orders",status="ok"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 29m, alertname: PartwiseGroupNeedsConsumers}
      - eval_time: 30m
        alertname: PartwiseGroupNeedsConsumers
        exp_alerts:
          - exp_labels: {severity: ticket, owner: checkout, instance: p, group: billing, topic: orders}
            exp_annotations:
              summary: billing needs more consumers on orders
              description: >-
                Too few. First: run 6 consumers (it has 2). It has worked when the link no longer asks for consumers,
                and the waiting messages go down.
              page_url: '/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupneedsconsumers

  - name: partitions and skew are tickets, and a topic of the same name elsewhere is left alone
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="orders",owner="checkout"}', values: 1x40}
      - {series: 'partwise_topic_status{instance="p",topic="orders",status="under_partitioned"}', values: 1x40}
      - {series: 'partwise_topic_partitions{instance="p",topic="orders"}', values: 3x40}
      - {series: 'partwise_group_status{instance="p",group="billing",topic="orders",status="under_partitioned"}', values: 1x40}
      - {series: 'partwise_finding{instance="p",group="billing",topic="orders",kind="lagging"}', values: 1x40}
      - {series: 'partwise_group_sufficient_processing_seconds{instance="p",group="billing",topic="orders"}', values: 0.0119x40}
      - {series: 'partwise_group_recommended_consumers{instance="p",group="billing",topic="orders"}', values: 8x40}
      - {series: 'partwise_group_info{instance="p",group="billing",owner="finance"}', values: 1x40}
      - {series: 'partwise_group_status{instance="p",group="history",topic="orders",status="ok"}', values: 1x40}
      - {series: 'partwise_group_info{instance="p",group="history",owner="web"}', values: 1x40}
      - {series: 'partwise_group_info{instance="p",group="counter",owner="ads"}', values: 1x40}
      - {series: 'partwise_group_status{instance="p",group="counter",topic="clicks",status="skewed"}', values: 1x40}
      - {series: 'partwise_finding{instance="p",group="counter",topic="clicks",kind="lagging"}', values: 1x40}
      - {series: 'partwise_group_cause_info{instance="p",group="counter",topic="clicks",detail="Partition 2 is hot."}', values: 1x40}
      - {series: 'partwise_group_sufficient_processing_seconds{instance="p",group="counter",topic="clicks"}', values: 0.05x40}
      - {series: 'partwise_topic_recommended_partitions{instance="p",topic="orders"}', values: 8x40}
      - {series: 'partwise_topic_peak_messages_per_second{instance="p",topic="orders"}', values: 200x40}
      - {series: 'partwise_topic_peak_provisional{instance="p",topic="orders"}', values: 1x40}
      - {series: 'partwise_topic_info{instance="p",topic="payments"}', values: 1x40}
      - {series: 'partwise_topic_status{instance="p",topic="payments",status="under_partitioned"}', values: 1x40}
      - {series: 'partwise_topic_grows_with_another{instance="p",topic="payments"}', values: 1x40}
      - {series: 'partwise_topic_info{instance="q",topic="orders"}', values: 1x40}
      - {series: 'partwise_topic_status{instance="q",topic="orders",status="ok"}', values: 1x40}
      - {series: 'partwise_topic_partitions{instance="q",topic="orders"}', values: 12x40}
      - {series: 'partwise_topic_info{instance="p",topic="clicks",owner="web"}', values: 1x40}
      - {series: 'partwise_topic_status{instance="p",topic="clicks",status="skewed"}', values: 1x40}
      - {series: 'partwise_topic_skew_ratio{instance="p",topic="clicks"}', values: 4.2x40}
      - {series: 'partwise_topic_partitions{instance="p",topic="clicks"}', values: 6x40}
    alert_rule_test:
      - {eval_time: 14m, alertname: PartwiseTopicUnderPartitioned}
      - {eval_time: 35m, alertname: PartwiseGroupFallingBehind}
      - eval_time: 15m
        alertname: PartwiseTopicUnderPartitioned
        exp_alerts:
          - exp_labels: {severity: ticket, owner: checkout, instance: p, topic: orders}
            exp_annotations:
              summary: orders needs more partitions
              description: >-
                Its 3 partitions are too few for billing at its peak of 200 messages a second: even a consumer on
                each has too much to do. They would do if billing got down to 11.9ms a message,
                with a consumer on each. First: open the link, and take its
                steps in their order.
                They may begin with a short test on fewer consumers. They end with 8 partitions and 8 consumers of billing. On the way they can
                stop producers and consumers, or move to a new topic, so read them all and agree on a time. Do not
                just run `--alter`: that skips and reorders messages, and cannot be undone. Tell the teams that
                read it: finance (billing), web (history). Before you add partitions, make sure that this peak
                recurs: under three days of traffic are on record. It has worked when the waiting messages go down
                and stay down, and this alert ends.
              page_url: '/#topic=orders'
              runbook_url: docs/runbook.md#partwisetopicunderpartitioned
      - {eval_time: 29m, alertname: PartwiseTopicSkewed}
      - eval_time: 30m
        alertname: PartwiseTopicSkewed
        exp_alerts:
          - exp_labels: {severity: ticket, owner: web, instance: p, topic: clicks}
            exp_annotations:
              summary: 'clicks is skewed: its load is too uneven for its consumers'
              description: >-
                counter: Partition 2 is hot. The busiest partition gets 70% of the messages. More partitions or
                consumers will not help, since all messages with one key go to one partition. First: find the key
                that fills that partition. The runbook has the command. If its messages may be handled in any
                order, have the producer send them under several keys, such as with a random suffix. If their
                order matters, keep the key, and get counter down to 50ms a message. It has worked when the
                waiting messages go down and stay down, and this alert ends.
              page_url: '/#topic=clicks'
              runbook_url: docs/runbook.md#partwisetopicskewed

  - name: a forecast within a month is a ticket, unless the topic has one already
    interval: 4m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="soon",owner="web"}', values: 1x100}
      - {series: 'partwise_topic_under_partitioned_in_seconds{instance="p",topic="soon",bound="estimate"}', values: 864000x100}
      - {series: 'partwise_topic_partitions{instance="p",topic="soon"}', values: 6x100}
      - {series: 'partwise_topic_peak_monthly_growth_ratio{instance="p",topic="soon"}', values: 0.25x100}
      - {series: 'partwise_topic_info{instance="p",topic="later"}', values: 1x100}
      - {series: 'partwise_topic_under_partitioned_in_seconds{instance="p",topic="later",bound="lower"}', values: 864000x100}
      - {series: 'partwise_topic_under_partitioned_in_seconds{instance="p",topic="later",bound="estimate"}', values: 8640000x100}
      - {series: 'partwise_topic_info{instance="p",topic="already"}', values: 1x100}
      - {series: 'partwise_topic_under_partitioned_in_seconds{instance="p",topic="already",bound="estimate"}', values: 0x100}
      - {series: 'partwise_topic_status{instance="p",topic="already",status="under_partitioned"}', values: 1x100}
    alert_rule_test:
      - {eval_time: 5h, alertname: PartwiseTopicOutgrowingPartitions}
      - eval_time: 6h
        alertname: PartwiseTopicOutgrowingPartitions
        exp_alerts:
          - exp_labels: {severity: ticket, owner: web, instance: p, topic: soon, bound: estimate}
            exp_annotations:
              summary: soon will be short of partitions in about 10d 0h 0m 0s
              description: >-
                It has 6 partitions, and its daily peak grows by 25% a month. First: open the link, and plan its
                steps for before then.
              page_url: '/#topic=soon'
              runbook_url: docs/runbook.md#partwisetopicoutgrowingpartitions

  - name: a cluster in trouble, beside one in a rolling restart
    interval: 4m
    input_series:
      - {series: 'partwise_cluster_unhealthy_partitions{instance="p",state="offline"}', values: 0x100}
      - {series: 'partwise_cluster_unhealthy_partitions{instance="p",state="below_min_in_sync"}', values: 4x100}
      - {series: 'partwise_cluster_unhealthy_partitions{instance="p",state="under_replicated"}', values: 9x100}
      - {series: 'partwise_finding{instance="p",kind="over_budget"}', values: 1x100}
      - {series: 'partwise_cluster_replicas{instance="p"}', values: 50000x100}
      - {series: 'partwise_brokers{instance="p"}', values: 10x100}
      - {series: 'partwise_cluster_recommended_brokers{instance="p"}', values: 13x100}
      - {series: 'partwise_cluster_unhealthy_partitions{instance="q",state="under_replicated"}', values: 9x8 0x91}
      - {series: 'partwise_cluster_replicas{instance="q"}', values: 3000x100}
    alert_rule_test:
      - {eval_time: 4m, alertname: PartwisePartitionsUnavailable}
      - eval_time: 5m
        alertname: PartwisePartitionsUnavailable
        exp_alerts:
          - exp_labels: {severity: page, instance: p, state: below_min_in_sync}
            exp_annotations:
              summary: 'Partitions that are below min in sync: 4'
              description: They refuse writes with acks=all. The link names their topics.
              page_url: '/'
              runbook_url: docs/runbook.md#partwisepartitionsunavailable
      - {eval_time: 59m, alertname: PartwisePartitionsUnderReplicated}
      - eval_time: 1h
        alertname: PartwisePartitionsUnderReplicated
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p, state: under_replicated}
            exp_annotations:
              summary: 'Partitions that are under-replicated: 9'
              description: One more failure may stop their writes. The link names their topics.
              page_url: '/'
              runbook_url: docs/runbook.md#partwisepartitionsunderreplicated
      - {eval_time: 5h, alertname: PartwiseClusterOverBudget}
      - eval_time: 6h
        alertname: PartwiseClusterOverBudget
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p}
            exp_annotations:
              summary: Kafka is over its budget, with 50000 replicas
              description: It has 10 brokers, and needs 13 with all the advice applied.
              page_url: '/'
              runbook_url: docs/runbook.md#partwiseclusteroverbudget

  - name: a disk with hours left pages, one with days is a ticket, and one with a year is neither
    interval: 1m
    input_series:
      - {series: 'partwise_broker_disk_full_in_seconds{instance="p",broker="1",path="/data"}', values: 7200x70}
      - {series: 'partwise_broker_disk_full_in_seconds{instance="p",broker="2",path="/data"}', values: 90000x70}
      - {series: 'partwise_finding{instance="p",kind="disk_filling"}', values: 1x70}
      - {series: 'partwise_broker_disk_full_in_seconds{instance="q",broker="1",path="/data"}', values: 172800x70}
      - {series: 'partwise_finding{instance="q",kind="disk_filling"}', values: 1x70}
      - {series: 'partwise_broker_disk_full_in_seconds{instance="r",broker="1",path="/data"}', values: 31536000x70}
    alert_rule_test:
      - {eval_time: 14m, alertname: PartwiseDiskAboutToFill}
      - eval_time: 15m
        alertname: PartwiseDiskAboutToFill
        exp_alerts:
          - exp_labels: {severity: page, instance: p, broker: "1", path: /data}
            exp_annotations:
              summary: The disk /data of broker 1 is full in about 2h 0m 0s
              description: A full disk stops its broker. The link says what fills it.
              page_url: '/'
              runbook_url: docs/runbook.md#partwisediskabouttofill
      - {eval_time: 59m, alertname: PartwiseDiskFilling}
      - eval_time: 1h
        alertname: PartwiseDiskFilling
        exp_alerts:
          - exp_labels: {severity: ticket, instance: q}
            exp_annotations:
              summary: A broker's disk is full in about 2d 0h 0m 0s
              description: The link says which, and what fills it.
              page_url: '/'
              runbook_url: docs/runbook.md#partwisediskfilling

  - name: a partwise that is down or gone pages; one that restarts does not
    interval: 1m
    input_series:
      - {series: 'up{job="partwise",instance="p"}', values: 0x9 stale}
      - {series: 'up{job="partwise",instance="q"}', values: 0 0 1x7 stale}
    alert_rule_test:
      - {eval_time: 4m, alertname: PartwiseDown}
      - eval_time: 5m
        alertname: PartwiseDown
        exp_alerts:
          - exp_labels: {severity: page, job: partwise, instance: p}
            exp_annotations:
              summary: Prometheus cannot scrape partwise at p
              description: No new alert on lag, stalls or retention can fire until it is back.
              runbook_url: docs/runbook.md#partwisedown
      - eval_time: 15m
        alertname: PartwiseDown
        exp_alerts:
          - exp_labels: {severity: page, job: partwise}
            exp_annotations:
              summary: Prometheus cannot scrape partwise
              description: No new alert on lag, stalls or retention can fire until it is back.
              runbook_url: docs/runbook.md#partwisedown

  - name: a partwise that never got through, and one whose loop has stopped
    interval: 1m
    input_series:
      - {series: 'partwise_sampling_stale{instance="never"}', values: 1x20}
      - {series: 'partwise_sampling_stale{instance="stuck"}', values: 0x20}
      - {series: 'partwise_last_sample_timestamp_seconds{instance="stuck"}', values: 0x20}
      - {series: 'partwise_sample_interval_seconds{instance="stuck"}', values: 10x20}
      - {series: 'partwise_sampling_stale{instance="well"}', values: 1 0x19}
      - {series: 'partwise_last_sample_timestamp_seconds{instance="well"}', values: 0+60x20}
      - {series: 'partwise_sample_interval_seconds{instance="well"}', values: 10x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: PartwiseStale}
      - eval_time: 11m
        alertname: PartwiseStale
        exp_alerts:
          - exp_labels: {severity: page, instance: never}
            exp_annotations:
              summary: partwise at never has no fresh data from Kafka
              description: Kafka has not answered since partwise started. `partwise check` says why.
              page_url: '/'
              runbook_url: docs/runbook.md#partwisestale
          - exp_labels: {severity: page, instance: stuck}
            exp_annotations:
              summary: partwise at stuck has no fresh data from Kafka
              description: The last sample is 11m 0s old. `partwise check` says why.
              page_url: '/'
              runbook_url: docs/runbook.md#partwisestale

  - name: a refused config and a full disk are tickets; one failed save is not
    interval: 1m
    input_series:
      - {series: 'partwise_config_last_reload_successful{instance="p"}', values: 0x90}
      - {series: 'partwise_state_last_save_timestamp_seconds{instance="p"}', values: 0x90}
      - {series: 'partwise_state_save_errors_total{instance="p"}', values: 0+1x90}
      - {series: 'partwise_config_last_reload_successful{instance="q"}', values: 1x90}
      - {series: 'partwise_state_last_save_timestamp_seconds{instance="q"}', values: 0+60x90}
      - {series: 'partwise_state_save_errors_total{instance="q"}', values: 0x40 1x49}
    alert_rule_test:
      - {eval_time: 14m, alertname: PartwiseConfigNotReloaded}
      - eval_time: 15m
        alertname: PartwiseConfigNotReloaded
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p}
            exp_annotations:
              summary: partwise at p refused its new config
              description: The old one is still in force, and the next restart will fail. The log says why.
              runbook_url: docs/runbook.md#partwiseconfignotreloaded
      - {eval_time: 1h, alertname: PartwiseStateNotSaved}
      - eval_time: 80m
        alertname: PartwiseStateNotSaved
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p}
            exp_annotations:
              summary: partwise at p cannot save its history
              description: A restart would lose what it has learnt since the last save. The log says why.
              runbook_url: docs/runbook.md#partwisestatenotsaved

  - name: falling behind, slowing and an odd finding are tickets with no config; a burst is not
    interval: 1m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="orders"}', values: 1x40}
      - {series: 'partwise_group_status{instance="p",group="billing",topic="orders",status="lagging"}', values: 1x40}
      - {series: 'partwise_finding{instance="p",group="billing",topic="orders",kind="consumer_slowed"}', values: 1x40}
      - {series: 'partwise_finding{instance="p",group="billing",topic="orders",kind="unowned_partitions"}', values: 1x40}
      - {series: 'partwise_group_status{instance="p",group="burst",topic="orders",status="lagging"}', values: 1x9 stale}
      - {series: 'partwise_group_processing_seconds{instance="p",group="billing",topic="orders",bound="estimate"}', values: 0.155x40}
      - {series: 'partwise_group_cause_info{instance="p",group="billing",topic="orders",detail="It has slowed with a deploy."}', values: 1x40}
      - {series: 'partwise_group_earlier_processing_seconds{instance="p",group="billing",topic="orders"}', values: 0.1x40}
    alert_rule_test:
      - {eval_time: 14m, alertname: PartwiseGroupFallingBehind}
      - eval_time: 15m
        alertname: PartwiseGroupFallingBehind
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p, group: billing, topic: orders}
            exp_annotations:
              summary: 'billing keeps falling behind on orders'
              description: >-
                It has slowed with a deploy. A message takes it 155ms, and took 100ms before. First: open the
                link, and do what it says of billing. It has worked when the waiting messages go down, and the
                link gives a time to catch up.
              page_url: '/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupfallingbehind
      - {eval_time: 14m, alertname: PartwiseGroupSlowed}
      - eval_time: 15m
        alertname: PartwiseGroupSlowed
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p, group: billing, topic: orders}
            exp_annotations:
              summary: 'billing has become slower on orders'
              description: >-
                It has slowed with a deploy. A message takes it 155ms, and took 100ms before. First: roll that
                deploy back. The link shows when it began. It has worked when the link shows about 100ms a message
                again. Go by that, since this alert also ends after a day at the slower time.
              page_url: '/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupslowed
      - {eval_time: 29m, alertname: PartwiseGroupFinding}
      - eval_time: 30m
        alertname: PartwiseGroupFinding
        exp_alerts:
          - exp_labels: {severity: ticket, instance: p, group: billing, topic: orders, kind: unowned_partitions}
            exp_annotations:
              summary: 'billing on orders: unowned partitions'
              description: >-
                It has slowed with a deploy. A message takes it 155ms, and took 100ms before. First: open the
                link, and do what it says of billing.
              page_url: '/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupfinding

  - name: a page outlasts restarts and a group that cannot be read, and ends with the stall
    interval: 1m
    input_series:
      - {series: 'up{job="partwise",cluster="main",instance="p:10308"}', values: 1x2 0 0 1x5 0x8 1x20}
      - {series: 'partwise_topic_info{job="partwise",cluster="main",instance="p:10308",topic="orders"}', values: 1x2 stale _ 1x5 stale _x8 1x20}
      - {series: 'partwise_group_status{job="partwise",cluster="main",instance="p:10308",group="billing",topic="orders",status="ok"}', values: 1x2 stale _ 1x5 stale _x8 1x20}
      - {series: 'partwise_group_stale{job="partwise",cluster="main",instance="p:10308",group="billing",topic="orders"}', values: 0x2 stale _ 0x5 stale _x8 1x15 0x4}
      - {series: 'partwise_group_stalled{job="partwise",cluster="main",instance="p:10308",group="billing",topic="orders"}', values: 1x2 stale _ 1x5 stale _x24 0x4}
      - {series: 'partwise_sampling_incomplete{job="partwise",cluster="main",instance="p:10308"}', values: _x20 1x15 0x4}
      - {series: 'partwise_unreadable{job="partwise",cluster="main",instance="p:10308",kind="group"}', values: _x20 1x15 0x4}
    alert_rule_test:
      - eval_time: 5m
        alertname: PartwiseGroupStalled
        exp_alerts:
          - exp_labels: {severity: page, job: partwise, cluster: main, group: billing, topic: orders}
            exp_annotations:
              summary: 'billing has stopped reading orders'
              description: &stuck >-
                partwise gives no cause just now. First: restart the stuck consumer, which the link names. If it
                stops at the same offset again, it cannot handle that message: the runbook says how to skip it. It
                has worked when its offset moves and the waiting messages go down. This alert then ends by itself.
              page_url: 'http://p:10308/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupstalled
      - eval_time: 18m
        alertname: PartwiseGroupStalled
        exp_alerts:
          - exp_labels: {severity: page, job: partwise, cluster: main, group: billing, topic: orders}
            exp_annotations:
              summary: 'billing has stopped reading orders'
              description: *stuck
              page_url: 'http://p:10308/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupstalled
      - eval_time: 35m
        alertname: PartwiseGroupStalled
        exp_alerts:
          - exp_labels: {severity: page, job: partwise, cluster: main, group: billing, topic: orders}
            exp_annotations:
              summary: 'billing has stopped reading orders'
              description: *stuck
              page_url: 'http://p:10308/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupstalled
      - {eval_time: 37m, alertname: PartwiseGroupStalled}
      - {eval_time: 34m, alertname: PartwiseCannotReadAll}
      - eval_time: 35m
        alertname: PartwiseCannotReadAll
        exp_alerts:
          - exp_labels: {severity: ticket, job: partwise, cluster: main}
            exp_annotations:
              summary: 'partwise cannot read some topics or groups'
              description: 'Unreadable groups: 1. No new alert can fire for what it cannot read. The link gives the error.'
              page_url: 'http://p:10308/'
              runbook_url: docs/runbook.md#partwisecannotreadall

  - name: two replicas with a target label named group page once, and one is enough
    interval: 1m
    input_series:
      - {series: 'up{job="partwise",cluster="main",instance="p:10308",group="infra"}', values: 1x50}
      - {series: 'partwise_sampling_stale{job="partwise",cluster="main",instance="p:10308",group="infra"}', values: 0x50}
      - {series: 'partwise_topic_info{job="partwise",cluster="main",instance="p:10308",group="infra",topic="orders"}', values: 1x50}
      - {series: 'partwise_group_info{job="partwise",cluster="main",instance="p:10308",group="infra",exported_group="billing",owner="finance"}', values: 1x50}
      - {series: 'partwise_group_info{job="partwise",cluster="main",instance="p:10308",group="infra",exported_group="audit",owner="legal"}', values: 1x50}
      - {series: 'partwise_group_status{job="partwise",cluster="main",instance="p:10308",group="infra",exported_group="billing",topic="orders",status="ok"}', values: 1x50}
      - {series: 'partwise_group_stalled{job="partwise",cluster="main",instance="p:10308",group="infra",exported_group="billing",topic="orders"}', values: 1x50}
      - {series: 'up{job="partwise",cluster="main",instance="q:10308",group="infra"}', values: 1x9 0x40}
      - {series: 'partwise_sampling_stale{job="partwise",cluster="main",instance="q:10308",group="infra"}', values: 0x9 stale}
      - {series: 'partwise_topic_info{job="partwise",cluster="main",instance="q:10308",group="infra",topic="orders"}', values: 1x9 stale}
      - {series: 'partwise_group_info{job="partwise",cluster="main",instance="q:10308",group="infra",exported_group="billing",owner="finance"}', values: 1x9 stale}
      - {series: 'partwise_group_info{job="partwise",cluster="main",instance="q:10308",group="infra",exported_group="audit",owner="legal"}', values: 1x9 stale}
      - {series: 'partwise_group_status{job="partwise",cluster="main",instance="q:10308",group="infra",exported_group="billing",topic="orders",status="ok"}', values: 1x9 stale}
      - {series: 'partwise_group_stalled{job="partwise",cluster="main",instance="q:10308",group="infra",exported_group="billing",topic="orders"}', values: 1x9 stale}
    alert_rule_test:
      - eval_time: 5m
        alertname: PartwiseGroupStalled
        exp_alerts:
          - exp_labels: {severity: page, job: partwise, cluster: main, group: billing, topic: orders, owner: finance}
            exp_annotations:
              summary: 'billing has stopped reading orders'
              description: *stuck
              page_url: 'http://p:10308/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupstalled
      - eval_time: 20m
        alertname: PartwiseGroupStalled
        exp_alerts:
          - exp_labels: {severity: page, job: partwise, cluster: main, group: billing, topic: orders, owner: finance}
            exp_annotations:
              summary: 'billing has stopped reading orders'
              description: *stuck
              page_url: 'http://p:10308/#topic=orders&group=billing'
              runbook_url: docs/runbook.md#partwisegroupstalled
      - {eval_time: 20m, alertname: PartwiseDown}
      - {eval_time: 39m, alertname: PartwiseReplicaDown}
      - eval_time: 40m
        alertname: PartwiseReplicaDown
        exp_alerts:
          - exp_labels: {severity: ticket, job: partwise, cluster: main, instance: 'q:10308', group: infra}
            exp_annotations:
              summary: 'partwise at q:10308 is down, or has no fresh data'
              description: 'Another replica keeps watch.'
              runbook_url: docs/runbook.md#partwisereplicadown

  - name: what is accepted files no ticket until that lapses, and still pages
    interval: 4m
    input_series:
      - {series: 'partwise_topic_info{instance="p",topic="orders"}', values: 1x15}
      - {series: 'partwise_topic_info{instance="p",topic="clicks"}', values: 1x15}
      - {series: 'partwise_topic_status{instance="p",topic="orders",status="under_partitioned"}', values: 1x15}
      - {series: 'partwise_topic_status{instance="p",topic="clicks",status="skewed"}', values: 1x15}
      - {series: 'partwise_topic_under_partitioned_in_seconds{instance="p",topic="clicks",bound="estimate"}', values: 1x15}
      - {series: 'partwise_group_status{instance="p",group="billing",topic="orders",status="needs_consumers"}', values: 1x15}
      - {series: 'partwise_group_stalled{instance="p",group="billing",topic="orders"}', values: 1x15}
      - {series: 'partwise_finding{instance="p",group="billing",topic="orders",kind="lagging"}', values: 1x15}
      - {series: 'partwise_finding{instance="p",group="billing",topic="orders",kind="consumer_slowed"}', values: 1x15}
      - {series: 'partwise_finding{instance="p",group="billing",topic="orders",kind="open_transaction"}', values: 1x15}
      - {series: 'partwise_topic_accepted_until_timestamp_seconds{instance="p",topic="orders",what="under_partitioned"}', values: 1x4 stale}
      - {series: 'partwise_topic_accepted_until_timestamp_seconds{instance="p",topic="clicks",what="skewed"}', values: 1x4 stale}
      - {series: 'partwise_topic_accepted_until_timestamp_seconds{instance="p",topic="clicks",what="outgrowing"}', values: 1x4 stale}
      - {series: 'partwise_group_accepted_until_timestamp_seconds{instance="p",group="billing",topic="orders",what="needs_consumers"}', values: 1x4 stale}
      - {series: 'partwise_group_accepted_until_timestamp_seconds{instance="p",group="billing",topic="orders",what="lagging"}', values: 1x4 stale}
      - {series: 'partwise_group_accepted_until_timestamp_seconds{instance="p",group="billing",topic="orders",what="consumer_slowed"}', values: 1x4 stale}
      - {series: 'partwise_group_accepted_until_timestamp_seconds{instance="p",group="billing",topic="orders",what="open_transaction"}', values: 1x4 stale}
      - {series: 'partwise_group_accepted_until_timestamp_seconds{instance="p",group="billing",topic="orders",what="stalled"}', values: 1x4 stale}
    promql_expr_test:
      - expr: count by (severity) (ALERTS{alertname!="PartwiseDown"})
        eval_time: 19m
        exp_samples:
          - {labels: '{severity="page"}', value: 1}
      - expr: count by (severity) (ALERTS{alertname!="PartwiseDown"})
        eval_time: 20m
        exp_samples:
          - {labels: '{severity="page"}', value: 1}
          - {labels: '{severity="ticket"}', value: 6}

  - name: an instance that has a share of the groups to itself is no replica, and pages when it is down
    interval: 1m
    input_series:
      - {series: 'up{job="partwise",cluster="main",instance="a"}', values: 1x60}
      - {series: 'partwise_scope_info{job="partwise",cluster="main",instance="a",scope="first"}', values: 1x60}
      - {series: 'partwise_sampling_stale{job="partwise",cluster="main",instance="a"}', values: 0x60}
      - {series: 'up{job="partwise",cluster="main",instance="b"}', values: 1x4 0x55}
      - {series: 'partwise_scope_info{job="partwise",cluster="main",instance="b",scope="second"}', values: 1x4 stale}
      - {series: 'partwise_sampling_stale{job="partwise",cluster="main",instance="b"}', values: 0x4 stale}
      - {series: 'up{job="partwise",cluster="main",instance="c"}', values: 1x4 0x55}
      - {series: 'partwise_scope_info{job="partwise",cluster="main",instance="c",scope="first"}', values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: PartwiseShareUnwatched}
      - eval_time: 50m
        alertname: PartwiseShareUnwatched
        exp_alerts:
          - exp_labels: {severity: page, job: partwise, cluster: main, instance: b}
            exp_annotations:
              summary: partwise at b is down or has no fresh data, and has no replica
              description: The other instances watch other topics or groups. No new alert can fire for its own.
              runbook_url: docs/runbook.md#partwiseshareunwatched
      - eval_time: 50m
        alertname: PartwiseReplicaDown
        exp_alerts:
          - exp_labels: {severity: ticket, job: partwise, cluster: main, instance: c}
            exp_annotations:
              summary: partwise at c is down, or has no fresh data
              description: Another replica keeps watch.
              runbook_url: docs/runbook.md#partwisereplicadown

  - name: an autoscaled group whose signal has gone is a ticket
    interval: 1m
    input_series:
      - {series: 'partwise_sampling_stale{job="partwise",instance="p"}', values: 0x30}
      - {series: 'partwise_group_autoscaled{job="partwise",instance="p",group="billing"}', values: 1x4 stale}
      - {series: 'partwise_group_desired_consumers{job="partwise",instance="p",group="billing"}', values: 3x4 stale}
      - {series: 'partwise_group_autoscaled{job="partwise",instance="p",group="audit"}', values: 1x30}
      - {series: 'partwise_group_desired_consumers{job="partwise",instance="p",group="audit"}', values: 3x30}
    alert_rule_test:
      - {eval_time: 19m, alertname: PartwiseScalingSignalGone}
      - eval_time: 20m
        alertname: PartwiseScalingSignalGone
        exp_alerts:
          - exp_labels: {severity: ticket, job: partwise, group: billing}
            exp_annotations:
              summary: The autoscaling signal of billing has gone
              description: An autoscaler that follows it keeps its last count, or its fallback.
              runbook_url: docs/runbook.md#partwisescalingsignalgone
