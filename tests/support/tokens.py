"""ServiceAccount tokens."""

from tidegate.sandbox.connection import ApiError


def has_lapsed(cluster, token):
    try:
        with cluster.apiserver.client(token) as client:
            client.request("GET", "/api")
    except ApiError as error:
        return error.status == 401
    return False
