"""The chart's NATS, running."""

from tests.chart.support.helm import NAMESPACE
from tests.support.waiting import eventually
from tidegate.sandbox.ports import LOOPBACK


def start_nats(kubelet, stateful_set, program):
    """Returns its pods, once each passes its probes."""
    pods = [kubelet.schedule(stateful_set, number) for number in range(stateful_set["spec"]["replicas"])]
    kubelet.addresses[f"tidegate-nats.{NAMESPACE}.svc:4222"] = f"{LOOPBACK}:{pods[0].port('client')}"
    for pod in pods:
        peer = f"{pod.name}.{stateful_set['spec']['serviceName']}.{NAMESPACE}.svc:6222"
        kubelet.addresses[peer] = f"{LOOPBACK}:{pod.port('cluster')}"
    for pod in pods:
        kubelet.start(pod, program)
    wait_until_ready(kubelet, *pods)
    return pods


def wait_until_ready(kubelet, *pods, host=None):
    def ready():
        for process in kubelet.processes.values():
            process.check()
        return all(pod.passes_probes(host) for pod in pods)

    try:
        eventually(ready, interval=0.2, ignoring=(OSError,))
    except AssertionError as error:
        error.add_note("\n".join(process.log()[-1500:] for process in kubelet.processes.values()))
        raise
