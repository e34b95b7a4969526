"""The version that is installed."""


def version() -> str:
    from importlib import metadata

    return metadata.version("ctlflow")
