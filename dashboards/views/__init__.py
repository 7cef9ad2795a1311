"""One module for each dashboard. In a query, `@name` is the metric partwise_name in the chosen
cluster.

Users choose another label than `cluster` by replacing that whole word in the JSON, so no title or
description may hold it.
"""
