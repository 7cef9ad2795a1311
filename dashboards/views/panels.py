"""The kinds of panel and variable that the dashboards are made of, over Grafana's own builders."""

import re
from dataclasses import dataclass
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as look
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATASOURCE = look.DataSourceRef(type_val="prometheus", uid="${datasource}")

# Worst first.
STATUS_COLOURS = {
    "losing_data": "red",
    "unavailable": "red",
    "stalled": "red",
    "far_behind": "red",
    "under_partitioned": "red",
    "needs_consumers": "orange",
    "skewed": "orange",
    "lagging": "yellow",
    "unproven": "purple",
    "likely_short": "yellow",
    "unknown": "purple",
    "outgrowing": "yellow",
    "over_partitioned": "blue",
    "idle": "blue",
    "learning": "text",
    "ok": "green",
}

STATUS_MAPPINGS: list[model.ValueMapping] = [
    model.ValueMap(
        {
            status: model.ValueMappingResult(status.replace("_", " "), colour, index=index)
            for index, (status, colour) in enumerate(STATUS_COLOURS.items())
        }
    ),
    # Any other word is a finding that holds a group back.
    model.RegexMap(model.DashboardRegexMapOptions(".+", model.ValueMappingResult(color="orange"))),
]


@dataclass(frozen=True)
class Column:
    title: str
    expr: str
    unit: str = "locale"
    hidden: bool = False


def query(index: int, expr: str) -> prometheus.Dataquery:
    """Writes `@name{labels}` out as partwise's metric, limited to the chosen cluster."""

    def select(match: re.Match[str]) -> str:
        labels = filter(None, ['cluster=~"$cluster"', match[2]])
        return f"partwise_{match[1]}{{{', '.join(labels)}}}"

    expr = re.sub(r"@(\w+)(?:\{([^}]*)\})?", select, expr)
    return prometheus.Dataquery().ref_id(ascii_uppercase[index]).datasource(DATASOURCE).expr(expr)


def steps(base: str, *above: tuple[float, str]) -> dashboard.ThresholdsConfig:
    thresholds = [model.Threshold(None, base), *(model.Threshold(*step) for step in above)]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(thresholds)


def figure(
    title: str, about: str, expr: str, unit: str = "locale", alarm: tuple[float, str] | None = None
) -> stat.Panel:
    """One present value, which turns the colour of `alarm` from its threshold on."""
    return (
        stat.Panel()
        .title(title)
        .description(about)
        .datasource(DATASOURCE)
        .with_target(query(0, expr).instant())
        .unit(unit)
        .no_value("unknown")
        # Grafana gives a missing value the base colour, which must not say that all is well.
        .thresholds(steps("text", (0, "green"), alarm) if alarm else steps("text"))
        .graph_mode(look.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .span(4)
        .height(4)
    )


def label(title: str, about: str, expr: str, name: str) -> stat.Panel:
    """The present value of the label `name`."""
    target = query(0, f"group by ({name}) ({expr})").instant().format(PromQueryFormat.TABLE)
    return (
        figure(title, about, expr, unit="string")
        .targets([target])
        .mappings(STATUS_MAPPINGS)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]).fields(f"/^{name}$/"))
    )


def chart(title: str, about: str, unit: str, lines: dict[str, str]) -> timeseries.Panel:
    """`lines` has the query for each legend. What a legend does not name is folded away, so that
    a line goes on when partwise moves to another host."""
    panel = (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(DATASOURCE)
        .unit(unit)
        .min(0)
        .show_points(look.VisibilityMode.NEVER)
        .legend(
            common.VizLegendOptions().show_legend(True).display_mode(look.LegendDisplayMode.LIST)
        )
        .tooltip(
            common.VizTooltipOptions()
            .mode(look.TooltipDisplayMode.MULTI)
            .sort(look.SortOrder.DESCENDING)
        )
        .span(12)
        .height(8)
    )
    for index, (legend, expr) in enumerate(lines.items()):
        named = ", ".join(re.findall(r"{{(\w+)}}", legend))
        panel.with_target(query(index, f"max by ({named}) ({expr})").range().legend_format(legend))
    return panel


def dashed(panel: timeseries.Panel, legends: str) -> timeseries.Panel:
    style = model.DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [6, 6]})
    return panel.override_by_regexp(f"/{legends}/", [style])


def link_to(view: str) -> model.DynamicConfigValue:
    """Makes a table's column lead to the dashboard of that name, for the row's subject."""
    url = (
        f"/d/partwise-{view}?${{datasource:queryparam}}&${{__url_time_range}}"
        "&var-cluster=${__data.fields.cluster}"
    )
    if view in ("topic", "group"):
        url += f"&var-{view}=${{__data.fields.{view}:percentencode}}"
    return model.DynamicConfigValue("links", [{"title": f"Open the {view} view", "url": url}])


def listing(
    title: str,
    about: str,
    keys: list[str],
    labels: list[str],
    columns: list[Column],
    ascending: bool = False,
) -> table.Panel:
    """A row for each series of the first column, sorted by it. `keys` tell the rows apart, and
    `labels` are further labels of the first column to show."""
    panel = table.Panel().title(title).description(about).datasource(DATASOURCE).span(24).height(9)
    panel.filterable(True).thresholds(steps("text"))
    first, on = columns[0], ", ".join(keys)
    # Grafana numbers the value fields only where there are several.
    fields = [f"Value #{ref}" for ref in ascii_uppercase] if columns[1:] else ["Value"]
    for index, column in enumerate(columns):
        if column is first:
            expr = f"max by ({', '.join(keys + labels)}) ({column.expr})"
        else:
            expr = f"max by ({on}) ({column.expr}) and on ({on}) ({first.expr})"
        panel.with_target(query(index, expr).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(column.title, [model.DynamicConfigValue("unit", column.unit)])

    names = dict(zip(fields, columns, strict=False))
    arrangement = {
        "excludeByName": {"Time": True} | {f: True for f, c in names.items() if c.hidden},
        "indexByName": {name: index for index, name in enumerate([*keys, *labels, *names])},
        "renameByName": {field: column.title for field, column in names.items()},
    }
    order = {"sort": [{"field": fields[0], "desc": not ascending}]}
    for name, options in [("merge", {}), ("sortBy", order), ("organize", arrangement)]:
        panel.with_transformation(model.DataTransformerConfig(name, options=options))

    for name in {"status", "worst"}.intersection(labels):
        mappings = model.DynamicConfigValue("mappings", STATUS_MAPPINGS)
        coloured = model.DynamicConfigValue("custom.cellOptions", {"type": "color-text"})
        panel.override_by_name(name, [mappings, coloured])
    for view in ("topic", "group"):
        if view in keys:
            panel.override_by_name(view, [link_to(view)])
    return panel


def variable(name: str, selector: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({selector}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def board(name: str, about: str, span: str, many_clusters: bool = False) -> dashboard.Dashboard:
    cluster = variable("cluster", "partwise_build_info")
    if many_clusters:
        cluster.multi(True).include_all(True).all_value(".*")
    views = dashboard.DashboardLink("Views").type(model.DashboardLinkType.DASHBOARDS)
    return (
        dashboard.Dashboard(f"partwise / {name.capitalize()}")
        .uid(f"partwise-{name}")
        .description(about)
        .tags(["partwise"])
        .time(f"now-{span}", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        # The other views show one cluster, and would find none named like a choice of several.
        .link(views.tags(["partwise"]).include_vars(not many_clusters))
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(cluster)
    )
