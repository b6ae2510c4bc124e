"""What secrets look like in text.

Every pattern takes linear time: a repeat that can fail is bounded, and an unbounded one ends its match.
"""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

Span = tuple[int, int, str]
"""Where a secret starts and ends, and what it is."""

TAKEN = "\0"
"""Stands for each character of a secret that is already known, in the text that `SECOND_PASS` reads."""


@dataclass(frozen=True)
class Pattern:
    """One kind of secret. Where the regex has groups, only the last one that matched is secret."""

    kind: str
    clues: tuple[str, ...]
    """Every match holds one of these, in lower case. Looking for them is far quicker than the regex."""
    source: str
    confirms: Callable[[str], bool] = bool
    """Tells a secret from the prose or code that the regex also matches."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.source)


def search(patterns: tuple[Pattern, ...], text: str) -> Iterator[Span]:
    """Yield what each pattern finds."""
    holds = text.lower().__contains__
    for pattern in patterns:
        if any(map(holds, pattern.clues)):
            for hit in pattern.regex.finditer(text):
                group = hit.lastindex or 0
                if pattern.confirms(hit[group]):
                    yield *hit.span(group), pattern.kind


def looks_random(text: str) -> bool:
    """True if some part of the text reads as generated, as no part of `oauth2_token` or `toSha256Digest` does."""
    if text.endswith("("):
        return False
    for word in re.findall(r"[A-Za-z0-9]{8,}", text):
        numbers = re.findall(r"[0-9]+", word)
        if not word.isdigit() and (len(numbers) > 2 or sum(map(len, numbers)) > 3):
            return True
        if len(word) >= 16 and len(re.findall(r"[a-z][A-Z0-9]", word)) > len(word) / 5:
            return True
    return False


def _is_password(text: str) -> bool:
    """False for a word, a placeholder, a path, a call and a variable's name."""
    if looks_random(text) and "(" not in text:
        return True
    is_code = re.search(r"^[$%/~*]|\(|pass|pwd", text, re.IGNORECASE) or re.fullmatch(
        r"\w+\.[\w.]+|[a-z0-9]+_\w+", text
    )
    return not is_code and bool(re.search(r"[0-9]", text) and re.search(r"[A-Za-z]", text))


def _is_user_and_password(text: str) -> bool:
    try:
        decoded = base64.b64decode(text.rstrip("=") + "==").decode()
    except ValueError:
        return False
    return ":" in decoded and decoded.isprintable()


def _is_cookie(text: str) -> bool:
    return bool(re.match(rf"{TAKEN}|[\w.-]{{1,100}}=[^$<{{%=]", text)) or looks_random(text)


# Not inside a word, though after any escape: JSON's, a URL's, or a terminal's colour code.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9a-fA-F]{2})|(?<=[\d\[]m))"
_TOKEN = r"[A-Za-z0-9._~+/=%-]"
_HAS_A_DIGIT = r"(?=[A-Za-z._~+/=%-]{0,200}[0-9])"

FIRST_PASS = (
    Pattern(
        "an API key",
        ("sk-",),
        rf"(?=sk-){_START}sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{{8,}}|[A-Za-z0-9]{{20}}[\w-]*)",
    ),
    Pattern("an organisation or project id", ("org-", "proj_"), rf"(?=[op]){_START}(?:org-|proj_)[A-Za-z0-9]{{20,}}"),
    Pattern(
        "an access token",
        tuple("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ xox hf_ k_live_ k_test_ aiza ya29. akia asia".split()),
        rf"(?=[ghxsrAy]){_START}(?:gh[pousr]_[A-Za-z0-9]{{30,}}|github_pat_\w{{40,}}|xox[abeprs]-[A-Za-z0-9-]{{10,}}"
        r"|hf_[A-Za-z0-9]{30,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|AIza[\w-]{35}(?![\w-])|ya29\.[\w-]{20,}"
        r"|A[KS]IA[A-Z0-9]{16}\b)",
    ),
    Pattern("a JSON web token", ("eyj",), rf"(?=eyJ){_START}eyJ[\w-]{{8,1000}}\.[\w-]{{8,}}\.[\w-]{{8,}}"),
    Pattern(
        "a private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[^-]|-(?!----)){40,8000})-----END",
    ),
    Pattern("a bearer token", ("bearer ",), rf"\b[Bb]earer {_HAS_A_DIGIT}({_TOKEN}{{16,}})"),
    Pattern(
        "a cookie",
        ("cookie",),
        r"(?i)\bcookie\\?[\"']?: ?\\?[\"']?([\w.-]{1,100}=[^\s\"'\\;]+(?:; [\w.-]+=[^\s\"'\\;]+)*)",
    ),
    Pattern("a password in a URL", ("@",), r"://[^\s/:@\"'\[]{0,100}:([^\s/?\"'\[]{3,200})@"),
    Pattern(
        "a credential in a URL",
        ("key=", "token=", "secret=", "password="),
        rf"(?i)[?&](?:(?:api[_-]?)?key|(?:access_)?token|(?:client_)?secret|password)={_HAS_A_DIGIT}({_TOKEN}{{12,}})",
    ),
)
"""The patterns that every recording has been scrubbed with. Were one to match more or less, those would not replay."""

_VENDOR_PREFIXES = (
    *"glpat- gldt- glrt- glptt- glcbt- gloas- glft- glsoat- glagent- glimt- glffct-".split(),  # GitLab
    *"npm_ pypi- rubygems_ dckr_pat_ CLOJARS_ AKCp cmVmd".split(),  # package registries
    *"gsk_ xai- pplx- r8_ nvapi- tvly- pcsk_ lsv2_ sk-lf- api_org_ ABSK bedrock-api-key- ek_".split(),  # models
    *"dop_v1_ doo_v1_ dor_v1_ GOCSPX- HRKU- LTAI dapi fo1_ pscale_ sbp_ sb_secret_ sha256~".split(),  # clouds
    *"hvs. hvb. dp.pt. dp.st. ops_eyJ AGE-SECRET-KEY-1 pul-".split(),  # secret stores
    *"whsec_ sk_prod_ rk_prod_ shpat_ shpca_ shppa_ shpss_ sq0atp- sq0csp-".split(),  # payments
    *"xapp- xoxo- SG. xkeysib- lin_api_ ntn_ ATATT3 PMAK-".split(),  # messages and tickets
    *"glc_ glsa_ sntrys_ sntryu_ NRAK- dt0c01. sgp_ squ_".split(),  # monitoring
)
_QUOTE = r"(?:\\{0,3}[\"'`])?"
_IS = rf"{_QUOTE}\]?[ \t]{{0,3}}(?:=>|:=|[:=]|%3D|\\u003d)[ \t]{{0,3}}{_QUOTE}"
_VALUE = rf"({_TOKEN}{{11,}}[A-Za-z0-9=_-]\(?)"
_PASSWORD = r"([A-Za-z0-9._~+/=%!@#$^*?(-]{7,}[A-Za-z0-9=!@#$*(])"
_NO_CURSOR = "".join(
    rf"(?<!{word})(?<!{word}[_-])" for word in ("page", "next", "pagination", "continuation", "sync", "idempotency")
)
_SECRET_NAME = (
    rf"(?=[tscjpalme])(?:(?=token){_NO_CURSOR}token|secret|credentials?|secret[_-]?(?:value|key[_-]base)|jsessionid|phpsessid|(?-i:sessionid)"
    r"|(?:api|access|secret|private|account|auth|app|client|license|master|session|signing|encryption|subscription)"
    r"[_-]?key(?:-data)?)"
)
_GAP = r"(?:\s|\\[nrt]){1,20}"
_BASE64 = "A-Za-z0-9+/="
_NEWLINE = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
# What stands between the lines of a key that is indented, quoted, numbered or part of a diff.
_MARGIN = r"(?:\\{1,4}[nrt\"]|[\s\"',>|#:→0-9-]){0,40}"
_KEY_LABEL = r"[A-Z0-9 ]{0,30}(?:PRIVATE KEY(?: BLOCK)?|Static key V1)"

SECOND_PASS = (
    Pattern(
        "a private key",
        ("private key", "private-lines", "static key"),
        rf"(?:BEGIN (?:OpenVPN)?{_KEY_LABEL} ?-{{4,5}}|Private-Lines: [0-9]{{1,3}})"
        rf"((?:{_MARGIN}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,200}}(?={_NEWLINE})){{0,4}}"
        rf"(?:{_MARGIN}(?:[{_BASE64}]{{16}}|[{_BASE64}]{{0,15}}{TAKEN}+[{_BASE64}])[{_BASE64}{TAKEN}]*)+"
        rf"(?:{_NEWLINE}[{_BASE64}]{{1,15}}(?![^\r\n\\\".…])){{0,2}})",
    ),
    Pattern(  # Its start was cut off.
        "a private key",
        ("private key",),
        rf"(?:(?<![{_BASE64}\\])|(?<=\\n))((?:[{_BASE64}]{{16,80}}{_NEWLINE}){{1,100}}"
        rf"(?:[{_BASE64}]{{1,15}}{_NEWLINE}){{0,2}})-----END {_KEY_LABEL}",
    ),
    Pattern(
        "an access token",
        tuple(prefix.lower() for prefix in _VENDOR_PREFIXES),
        rf"(?a){_START}(?:{'|'.join(map(re.escape, _VENDOR_PREFIXES))})[\w+=-]{{16,}}(?:\.[\w-]{{16,}})*",
        lambda text: len(text) >= 26 and looks_random(text[3:]),
    ),
    Pattern("an access token", (":aa",), r"(?a)(?<![0-9])[0-9]{8,10}:(AA[\w-]{33,})"),  # Telegram
    Pattern(  # One with a slash that was not escaped. A port and a path come to the same letters, so it must be random.
        "a password in a URL",
        ("@",),
        r"://[\w.-]{1,100}:(?!\d{1,5}/)([\w+=.~-]{0,100}/[\w+=./~-]{1,100})@[\w.-]{1,100}[:/\s\"']",
        _is_password,
    ),
    Pattern("a credential in a URL", ("@",), r"://([A-Za-z0-9]{20,100})@", looks_random),  # as in Sentry's DSN
    Pattern(
        "a webhook's secret",
        ("hooks.slack.com", "/api/webhooks/", "webhook.office.com"),
        r"(?a)(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
        r"|webhook\.office\.com/webhookb2)/([\w/@-]{24,})",
        looks_random,
    ),
    Pattern(
        "an authorization header",
        ("authorization",),
        rf"(?i)authorization(?:[_-]?token)?{_IS}(?:[a-z][a-z0-9-]{{1,20}} )?{_VALUE}",
        looks_random,
    ),
    Pattern("a bearer token", ("bearer",), rf"(?i)bearer(?: {{1,3}}|%20){_VALUE}", looks_random),
    Pattern(
        "a user name and password",
        ("basic ", "auth"),
        rf"(?i)(?:basic |auth{_IS})([{_BASE64}]{{8,}})",
        _is_user_and_password,
    ),
    Pattern(
        "a signature",
        ("signature=", "response="),
        rf"(?:Signature|oauth_signature|[, ]response)={_QUOTE}{_VALUE}",
        looks_random,
    ),
    Pattern(
        "a cookie",
        ("cookie",),
        rf"(?i)(?:cookies?{_IS}|--cookie {_QUOTE})"
        rf"((?:{_TOKEN}|{TAKEN})(?:{_TOKEN}|[{TAKEN}:|]|; ?(?=[\w.-]{{1,100}}=))*\(?)",
        _is_cookie,
    ),
    Pattern(
        "a credential in a URL",
        ("=", "%3d", "\\u003d"),
        rf"(?i)(?:[?&#;]|\\u0026|%26|%3F)(?:key|sig|signature|auth|jwt|code|ticket)(?:=|%3D|\\u003d){_VALUE}",
        looks_random,
    ),
    Pattern(
        "a credential",
        ("token", "secret", "credential", "key", "sess"),
        rf"(?i){_SECRET_NAME}{_IS}{_VALUE}",
        looks_random,
    ),
    Pattern(
        "a password",
        ("pass", "pwd", "curl "),
        rf"(?i)(?:(?:pass(?:word|wd|phrase)|[_;]pwd|_pass){_IS}|--password {_QUOTE}"
        rf"|curl [^\n]{{0,200}}?(?:-u|--user) {_QUOTE}[\w.@-]{{0,100}}:){_PASSWORD}",
        _is_password,
    ),
    Pattern("a credential", ("</",), rf"(?i){_SECRET_NAME}>{_VALUE}</", looks_random),  # XML
    Pattern("a password", ("</",), rf"(?i)pass(?:word|wd|phrase)>{_PASSWORD}</", _is_password),  # XML
    Pattern(  # .netrc
        "a password",
        ("login",),
        rf"login{_GAP}[\w.@-]{{1,100}}{_GAP}password{_GAP}{_PASSWORD}",
        _is_password,
    ),
)
"""These read what the first pass has left, so a text ends up the same whether or not it had that pass before.

Recordings have been scrubbed with these too. A new way to find a secret belongs in `layouts`, which reads last.
"""

TEXT_CLUE = re.compile(r"[=:]|--|(?i:basic )|password|\S{12}")
"""Found in every text in which a pattern matches, and in few of a request's short strings."""

NAME_CLUE = re.compile(r"token|secret|credential|key|sess|pass|pwd|cookie|auth", re.IGNORECASE)
"""Found in every key of an object that a pattern may take for the name of a secret."""
