"""The dashboard and the alerts ask only for what is exported, and the guide covers them."""

import re

import yaml
from prometheus_client.metrics import MetricWrapperBase

from charts.dashboard import dashboard
from charts.generate import CHART
from tidegate import metrics
from tidegate.workers.node import agent, traffic

[GROUP] = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
GUIDE = (CHART.parents[1] / "docs/operations.md").read_text()
SUFFIXES = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}


def exported():
    """Each series' name, with its labels."""
    declared = [each for module in (metrics, agent) for each in vars(module).values()]
    families = [(each.describe()[0], each._labelnames) for each in declared if isinstance(each, MetricWrapperBase)]
    families += [(family, family._labelnames) for family in traffic.families()]
    return {
        family.name + suffix: {*labels, "instance", *(["le"] if suffix == "_bucket" else [])}
        for family, labels in families
        for suffix in SUFFIXES[family.type]
    }


def test_every_query_names_real_metrics_and_labels():
    known = exported()
    queries = [(rule["expr"], rule["annotations"]["summary"]) for rule in GROUP["rules"]]
    queries += [(each["expr"], each["legendFormat"]) for panel in dashboard()["panels"] for each in panel["targets"]]
    for query, caption in queries:
        names = set(re.findall(r"tidegate_\w+", query))
        assert names and names <= known.keys(), query
        labels = {*re.findall(r"(\w+)(?:=~?|!=)\"", query), *re.findall(r"{{ ?(?:\$labels\.)?(\w+)", caption)}
        labels |= {label for group in re.findall(r"by \((.*?)\)", query) for label in group.split(", ")}
        assert all(labels <= known[name] for name in names), query


def test_the_guide_covers_every_alert_and_metric():
    names = {re.sub("^tidegate_|_(bucket|sum|count)$", "", name) for name in exported()}
    assert [name for name in (*names, *(rule["alert"] for rule in GROUP["rules"])) if f"`{name}`" not in GUIDE] == []
