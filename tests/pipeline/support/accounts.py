"""ServiceAccounts for roles to run as."""

RBAC = "rbac.authorization.k8s.io"


def create_account(api, name):
    """Returns the token of a new account in `default` that may do nothing."""
    api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "default"}})
    return api.service_account_token(name, "default")


def allow_everything(api, name):
    api.create(
        {
            "apiVersion": f"{RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}],
        }
    )


def environment_of(cluster, name, **credentials):
    """A role's environment with a kubeconfig of its own, by default with Tidegate's usual token."""
    credentials.setdefault("token", cluster.apiserver.tokens["tidegate"])
    path = cluster.apiserver.write_kubeconfig(cluster.directory / f"{name}.kubeconfig", **credentials)
    return {"KUBECONFIG": str(path)}
