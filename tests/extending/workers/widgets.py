"""One custom kind, read by one worker as a type and by another as plain mappings."""

import tidegate
from tidegate.schemas.kubernetes import ConfigMap


class WidgetSpec(tidegate.Model):
    part_count: int


class WidgetStatus(tidegate.Status):
    doubled_count: int = 0


class Widget(tidegate.Resource):
    KIND = tidegate.Kind("example.com/v1", "Widget")

    spec: WidgetSpec
    status: WidgetStatus = WidgetStatus()


@tidegate.worker(Widget, defines=[Widget], owns=[ConfigMap])
def typed(widget, ctx):
    if not widget.deleting:
        ctx.hold()
        ctx.status(doubled_count=2 * widget.spec.part_count)
        ctx.child({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": widget.name}})
        ctx.event("Counted", "counted the parts")


@tidegate.worker(Widget.KIND)
def untyped(widget, ctx):
    ctx.label("parts", str(widget["spec"]["partCount"]))
