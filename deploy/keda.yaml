# Scales the Deployment `billing` to partwise's desired consumers for the group `billing`.
# docs/guides/autoscaling.md has the rest.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: billing
spec:
  scaleTargetRef:
    name: billing
  # KEDA's default is 0, and a group without members can't be measured.
  minReplicaCount: 1
  # What your budget and your database allow. The signal itself never exceeds the partitions.
  maxReplicaCount: 24
  # Add no `fallback`. Without one, the replicas stay as they are while there is no answer.
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        # `max` makes one series of several replicas of partwise, and none of none. In place of
        # cluster="main", put the label that your partwise has: in Helm, `clusterLabel` and `clusterName`.
        query: max(partwise_group_desired_consumers{cluster="main", group="billing"})
        # The consumers in one pod.
        threshold: "1"
        # Otherwise a missing series reads as 0, and scales the group down.
        ignoreNullValues: "false"
