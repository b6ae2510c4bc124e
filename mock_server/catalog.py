"""Every id that a problem can have."""

from collections.abc import Iterable

from mock_server.apis import APIS
from mock_server.problem import OWN
from mock_server.wording import suggest

RULE_IDS = (*(rule.id for api in APIS.values() for rule in api.rules.all), *OWN)


def check_rule_ids(ids: Iterable[str]) -> None:
    for id in ids:
        if id not in RULE_IDS:
            raise ValueError(f"there is no rule {id!r}. {suggest(str(id), RULE_IDS) or 'See docs/rules.md.'}")
