"""`tidegate`, with a router that is never told of changes to Namespaces."""

from tidegate.cli.main import main
from tidegate.router.routing import Routing
from tidegate.schemas.kubernetes import Namespace

hear = Routing.changed
Routing.changed = lambda self, change: None if change.kind == Namespace.KIND.id and change.key else hear(self, change)
main()
