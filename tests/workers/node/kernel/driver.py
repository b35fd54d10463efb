"""Runs a Forwarder inside a lab node: pickled calls arrive on standard input, and their results leave on output."""

import pickle
import sys

from tidegate.workers.node.kernel import conntrack, libnftables, readback
from tidegate.workers.node.kernel.forwarder import Forwarder, forwarding_problems


class Driver:
    def __init__(self):
        self.forwarder = None
        self.poison = None
        self.transactions = []
        self.readings = 0
        self._run, self._read_table, self._forget = libnftables.Nftables.run, readback.read_table, conntrack.forget
        libnftables.Nftables.run = lambda nftables, commands: self._spy_on_run(nftables, commands)
        readback.read_table = self._spy_on_reading

    def start(self):
        self.forwarder = Forwarder()

    def restart(self):
        self.forwarder.close()
        self.start()

    def update(self, changes):
        return self.forwarder.update(changes)

    def repair(self):
        return self.forwarder.repair()

    def traffic(self):
        return self.forwarder.traffic()

    def forwarding_problems(self):
        return forwarding_problems()

    def take_transactions(self):
        taken, self.transactions = self.transactions, []
        return taken

    def count_readings(self):
        return self.readings

    def refuse_transactions_with(self, text):
        self.poison = text

    def break_conntrack(self, broken):
        def fail(netlink, flow):
            raise OSError("out of order")

        conntrack.forget = fail if broken else self._forget

    def hide_library(self):
        libnftables.LIBRARY = "libnftables-absent.so"

    def _spy_on_run(self, nftables, commands):
        if self.poison and self.poison in commands:
            commands += "delete element inet tidegate vips4 { 0.0.0.0 }\n"
        self._run(nftables, commands)
        self.transactions.append(commands)

    def _spy_on_reading(self, netlink):
        self.readings += 1
        return self._read_table(netlink)


def main():
    driver = Driver()
    while sys.stdin.buffer.peek(1):
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = getattr(driver, method)(*arguments)
        except Exception as error:
            result = error
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
