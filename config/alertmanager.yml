# Sends pages to a pager and the rest to a ticket queue. Put your own receivers in place of these.
route:
  receiver: tickets
  group_by: [alertname, cluster, owner]
  group_wait: 30s
  repeat_interval: 24h
  routes:
    # Routes for teams go here, such as: matchers: [owner="checkout", severity="page"]
    - matchers: [severity="page"]
      receiver: pager
      repeat_interval: 4h

inhibit_rules:
  # A stalled group is late because it is stalled: one page is enough.
  - source_matchers: [alertname="PartwiseGroupStalled"]
    target_matchers: [alertname="PartwiseGroupPastMaxLag"]
    equal: [cluster, group, topic]

receivers:
  - name: tickets
    webhook_configs:
      - url: http://127.0.0.1:5001/tickets
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/pager
