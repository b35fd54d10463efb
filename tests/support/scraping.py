"""Reads a role's probes and metrics."""

from contextlib import closing
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families

from tidegate.sandbox.ports import LOOPBACK


def fetch(port, path, host=None):
    """The status and text, from loopback or from the own address of a host of the lab."""
    with closing(HTTPConnection(LOOPBACK, port, timeout=10)) as connection:
        if host:
            connection.sock = host.socket()
            connection.sock.settimeout(10)
            connection.sock.connect((host.ipv4, port))
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


class Scrape:
    def __init__(self, port, host=None):
        status, text = fetch(port, "/metrics", host)
        assert status == 200
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def total(self, name, **labels):
        """None if there is no such series."""
        values = [each.value for each in self.samples if each.name == name and labels.items() <= each.labels.items()]
        return sum(values) if values else None
