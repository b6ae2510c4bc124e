"""Read the label of a value, such as the `order_id` of `"order_id": 7`. It says whether the value is an id or data."""

import re

ID_WORDS = frozenset({"id", "number", "no", "row", "rowid", "pid", "port"})

_LABEL = re.compile(r"(#|[A-Za-z_]+)[\"'*`]*[\s:=.]*[\"'*`\[/]*$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CURRENCY = "usd|eur|gbp|jpy|cad|aud|chf|cny|inr"
_DATA_WORD = (
    f"amount|balance|budget|cents|cost|count|fee|price|qty|quantity|revenue|salary|size|(?:sub)?total|{_CURRENCY}"
    "|colou?r|deadline|due|phone|postcode|zip"
)
_WORD_START = r"(?:(?<![A-Za-z])|(?<=\\n)|(?-i:(?<=[a-z])(?=[A-Z])))"
_DATA_LABEL = re.compile(rf"(?i)(?:{_WORD_START}(?:{_DATA_WORD})s?(?:[ _]?number)?[\s\"'\\:=\[#+-]{{0,6}}|[$€£¥] ?)$")
_SETTING_LABEL = re.compile(rf"(?i){_WORD_START}(?:max|limit|timeout|interval)(?-i:(?![a-z]))\w*[\s\"'\\:=]{{0,6}}$")
_UNIT = re.compile(rf"(?i) ?(?:{_CURRENCY}|cents|dollars|euros|bytes)\b")
_MONEY = re.compile(rf"(?i)(?:{_CURRENCY})-?[\d.]+|[\d.]+(?:{_CURRENCY})")


def label_before(text: str, offset: int) -> str:
    """Return the word, the name or the `#` that stands right before an offset."""
    found = _LABEL.search(text[max(0, offset - 40) : offset])
    return found[1] if found else ""


def words_of(name: str) -> list[str]:
    """Return the words of a name such as `create_order` or `orderIds`, in the singular."""
    return [word.lower().removesuffix("s") for word in _WORD.findall(name) if len(word) > 1]


def is_data(before: str, value: str) -> bool:
    """True if a value is an amount or the like, by its currency or by the text that leads up to it."""
    return bool(_DATA_LABEL.search(before) or _MONEY.fullmatch(value))


def is_amount(before: str, after: str = "") -> bool:
    """True if the text around a number says that it is data, and no point in time."""
    if _UNIT.match(after):
        return True
    label = _DATA_LABEL.search(before)
    return label is not None and not label[0].lower().startswith(("deadline", "due"))


def is_setting(before: str) -> bool:
    """True if this text leads up to a value that someone chose, as `max_tokens=` and `timeout: ` do."""
    return _SETTING_LABEL.search(before) is not None
