"""Sign a request again for the upstream. The client's own signature holds only for this server's URL."""

import re
from functools import cache
from typing import Any

from _looptape_server.model.http import HttpRequest
from _looptape_server.model.problem import Unanswerable
from _looptape_server.providers.interface import Outgoing
from _looptape_server.wire.json_values import without

TOKEN = "AWS_BEARER_TOKEN_BEDROCK"

_REGION = re.compile(r"AWS4-HMAC-SHA256 Credential=[^/]*/\d{8}/([a-z0-9-]+)/")
_SIGNATURE_HEADERS = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")


def regional_origin(request: HttpRequest) -> str | None:
    """Return the origin in the region that the client signed for."""
    found = _REGION.match(request.headers.get("authorization", ""))
    if not found:
        return None
    domain = "amazonaws.com.cn" if found[1].startswith("cn-") else "amazonaws.com"
    return f"https://bedrock-runtime.{found[1]}.{domain}"


def sign(outgoing: Outgoing) -> dict[str, str]:
    """Replace a client's signature with the recorder's API key, or with a signature of the recorder's credentials.

    A request with a bearer token of its own is left alone. So is one for a named upstream, if there are no credentials.
    """
    signed_for = _REGION.match(outgoing.headers.get("authorization", ""))
    if not signed_for:
        return outgoing.headers
    headers = without(outgoing.headers, *_SIGNATURE_HEADERS)
    if token := outgoing.environment.get(TOKEN):
        return headers | {"authorization": f"Bearer {token}"}
    try:
        credentials = _credentials(outgoing)
    except ImportError:
        hint = f"Install `looptape[bedrock]`, or set {TOKEN}."
        raise Unanswerable("upstream-failed", "signing a request for Bedrock needs boto3", hint) from None
    if credentials is None:
        return outgoing.headers

    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest

    covered = {name: value for name, value in headers.items() if name.startswith(("content-type", "x-amz"))}
    request = AWSRequest(outgoing.method, outgoing.url, covered, outgoing.body)
    SigV4Auth(credentials, "bedrock", signed_for[1]).add_auth(request)
    return headers | {name.lower(): value for name, value in request.headers.items()}


def _credentials(outgoing: Outgoing) -> Any:
    """Return the keys in the environment, or else what boto3 finds. It may ask the network, so not for a stand-in."""
    environment = outgoing.environment
    key, secret = environment.get("AWS_ACCESS_KEY_ID"), environment.get("AWS_SECRET_ACCESS_KEY")
    if key and secret:
        from botocore.credentials import ReadOnlyCredentials

        return ReadOnlyCredentials(key, secret, environment.get("AWS_SESSION_TOKEN"))
    profile = environment.get("AWS_PROFILE")
    if outgoing.upstream_is_named and not profile:
        return None

    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

    try:
        if found := _session(profile).get_credentials():
            return found.get_frozen_credentials()
        raise NoCredentialsError
    except (BotoCoreError, ClientError) as error:
        hint = f"Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or {TOKEN}."
        raise Unanswerable("upstream-failed", f"recording from Bedrock needs credentials: {error}", hint) from None


@cache
def _session(profile: str | None) -> Any:
    from botocore.session import Session

    return Session(profile=profile)
