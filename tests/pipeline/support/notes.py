"""The test workers write what they saw into an annotation."""


def note(obj):
    return obj["metadata"].get("annotations", {}).get("example.com/saw")


def wait_for_note(api, kind, name, namespace, text):
    return api.wait_for(kind, name, namespace, lambda obj: note(obj) == text)
