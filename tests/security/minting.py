"""Certificates, and the JWTs of a NATS in operator mode."""

import base64
import json
import os
import subprocess

import nkeys


def certificate(directory, name, authority=None):
    """The paths of a certificate for loopback and of its key. Without an authority it is one itself."""
    paths = directory / f"{name}.crt", directory / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-out", paths[0], "-keyout", paths[1]]
    if authority:
        command += ["-CA", authority[0], "-CAkey", authority[1], "-addext", "subjectAltName=IP:127.0.0.1"]
        command += ["-addext", "basicConstraints=CA:FALSE"]
    else:
        command += ["-addext", "keyUsage=keyCertSign"]
    subprocess.run(command, check=True, capture_output=True)
    return paths


def _encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


class _Identity:
    def __init__(self, prefix):
        self.seed = bytes(nkeys.encode_seed(os.urandom(32), prefix))
        self._keys = nkeys.from_seed(bytearray(self.seed))
        self.public = self._keys.public_key.decode()

    def vouch_for(self, other, name, **nats):
        claims = {"iat": 1, "iss": self.public, "sub": other.public, "name": name, "nats": {**nats, "version": 2}}
        parts = ({"typ": "JWT", "alg": "ed25519-nkey"}, claims)
        signed = b".".join(_encoded(json.dumps(part).encode()) for part in parts)
        return (signed + b"." + _encoded(self._keys.sign(signed))).decode()


class Operator:
    """`config` makes a server trust it."""

    def __init__(self):
        operator = _Identity(nkeys.PREFIX_BYTE_OPERATOR)
        system, self._account = _Identity(nkeys.PREFIX_BYTE_ACCOUNT), _Identity(nkeys.PREFIX_BYTE_ACCOUNT)
        limits = dict.fromkeys(("subs", "data", "payload", "conn"), -1)
        storage = dict.fromkeys(("mem_storage", "disk_storage", "streams", "consumer"), -1)
        accounts = {
            system.public: operator.vouch_for(system, "system", type="account", limits=limits),
            self._account.public: operator.vouch_for(self._account, "ours", type="account", limits=limits | storage),
        }
        self.config = (
            f'operator: "{operator.vouch_for(operator, "operator", type="operator")}"\n'
            f"system_account: {system.public}\nresolver: MEMORY\nresolver_preload: {json.dumps(accounts)}\n"
        )

    def credentials(self, name, permissions):
        user, limits = _Identity(nkeys.PREFIX_BYTE_USER), dict.fromkeys(("subs", "data", "payload"), -1)
        jwt = self._account.vouch_for(
            user, name, type="user", pub=permissions["publish"], sub=permissions["subscribe"], **limits
        )
        return (
            f"-----BEGIN NATS USER JWT-----\n{jwt}\n------END NATS USER JWT------\n\n"
            f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n"
        )
