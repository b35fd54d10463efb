"""`tidegate why` follows causes through every layer."""

import json
import re

from tests.support.waiting import eventually
from tidegate.sandbox import manifests


def test_a_rules_causes_lead_from_its_node_back_to_the_configuration(site):
    roles = site.installation.roles
    site.add_class()
    site.serve()
    roles.wait_until_idle()
    [rule] = site.rules()
    name, namespace = rule["metadata"]["name"], rule["metadata"]["namespace"]

    # The Gateway waits for its class to process the change, so the chain passes through the class.
    site.patch("LoadBalancerConfiguration", "class", spec={"sourceRanges": ["10.0.0.0/8"]})
    site.api.wait_for(
        "NetworkRule", name, namespace, lambda now: now["spec"].get("sourceRanges") and manifests.is_programmed(now)
    )

    def chains():
        why = json.loads(roles.run("why", f"nr/{name}", "-n", namespace, "-o", "json").stdout)
        for sequence in why["timeline"]:
            kinds, event = [], why["events"].get(str(why["decisions"][str(sequence)]["wokenBy"]))
            while event:
                kinds.append(event["kind"].partition(".")[0])
                author = why["decisions"].get(str(event["writtenBy"]))
                kinds += [author["decision"]["worker"]] if author else []
                earlier = author["wokenBy"] if author else (event["node"] or {}).get("after")
                event = why["events"].get(str(earlier))
            yield " ".join(kinds)

    whole = r"NodeReport (NetworkRule rules )*NetworkRule gateways .*LoadBalancerConfiguration$"
    assert eventually(lambda: [chain for chain in chains() if re.search(whole, chain)], timeout=20)
    told = roles.run("why", f"nr/{name}", "-n", namespace).stdout
    assert re.search(r"reported by node \S+, which had applied the log up to #\d+", told)
    assert 'spec.sourceRanges: ["10.0.0.0/8"]' in told
