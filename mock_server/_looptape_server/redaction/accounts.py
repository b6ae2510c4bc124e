"""Replace the account id in an ARN. It is no credential, but it says whose account was used."""

import re
from itertools import accumulate, pairwise

_EXAMPLE_ACCOUNT = "123456789012"
_COLON = "(?::|%3[Aa])"
_ARN = re.compile(rf"(arn{_COLON}aws[a-z-]{{0,20}}(?:{_COLON}[a-z0-9-]{{0,40}}){{2}}{_COLON})[0-9]{{12}}(?![0-9])")


def without_accounts(text: str) -> str:
    """Give every ARN the account of AWS's own examples. The text keeps its length."""
    return _ARN.sub(rf"\g<1>{_EXAMPLE_ACCOUNT}", text) if "arn" in text else text


def pieces_without_accounts(pieces: list[str]) -> list[str]:
    """The same for a text that comes in pieces."""
    whole = without_accounts("".join(pieces))
    return [whole[start:end] for start, end in pairwise(accumulate(map(len, pieces), initial=0))]
