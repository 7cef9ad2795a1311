"""The parts of queries and tables that several dashboards share."""

RATE = "suffix: msg/s"
BY_TOPIC = ["cluster", "topic"]
BY_GROUP = ["cluster", "group", "topic"]


def with_owner(expr: str, kind: str = "topic") -> str:
    return f"({expr}) * on (job, instance, {kind}) group_left (owner) @{kind}_info"


def worst_with(info: str, name: str, chosen: str) -> str:
    """The worst of the chosen groups, with the label `name` of an info metric if they have one."""
    groups, on = f"@group_worst{{{chosen}}}", "on (job, instance, group, topic)"
    return f"{groups} * {on} group_left ({name}) @group_{info}_info or {on} {groups}"
