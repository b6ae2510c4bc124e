"""Azure's hosts that serve several providers' models, and much else."""

import re

_SHARED_HOSTS = re.compile(r".+\.(cognitiveservices\.azure|api\.cognitive\.microsoft)\.(com|us|cn)")


def is_azure_service(host: str, path: str, service: str) -> bool:
    """True if the host is one of those, and the first step of the path is `service`."""
    return bool(_SHARED_HOSTS.fullmatch(host)) and f"{path}/".startswith(f"/{service}/")
