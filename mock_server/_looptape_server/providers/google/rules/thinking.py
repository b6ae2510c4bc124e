"""Rules on a request's `thinkingConfig`."""

from _looptape_server.checks.rules import STRONG, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.google.models import LEVELS, model_of, on_vertex
from _looptape_server.providers.google.request import thinking_config, thinks
from _looptape_server.providers.google.rules.wording import UNABLE
from _looptape_server.wire.json_values import as_text

rules: RuleTable = RuleTable()

_NEEDS = ("generationConfig",)
_AT = ("generationConfig", "thinkingConfig")


def _level(conversation: Conversation) -> str:
    """Return the thinking level that a request sets. Empty if it sets none that is known."""
    level = as_text(thinking_config(conversation.body).get("thinkingLevel")).upper()
    return level if level in LEVELS else ""


@rules.reject("gemini-thinking-budget-and-level", STRONG, "Set `thinking_level` or `thinking_budget`.", needs=_NEEDS)
def budget_and_level(conversation: Conversation) -> Findings:
    """A request sets both a thinking budget and a thinking level."""
    if "thinkingBudget" in thinking_config(conversation.body) and _level(conversation):
        yield Finding(_AT, "You can only set only one of thinking budget and thinking level.")


# github.com/RooCodeInc/Roo-Code/issues/10700, github.com/google-gemini/gemini-cli/issues/14025,
# github.com/jenslys/opencode-gemini-auth/issues/14 and github.com/egoist/chatwise-releases/issues/1206
@rules.reject("gemini-thinking-level", STRONG, "Leave `thinking_level` out: it came with Gemini 3.", needs=_NEEDS)
def level(conversation: Conversation) -> Findings:
    """The model does not have this thinking level, or has no levels."""
    given, levels = _level(conversation), model_of(conversation).levels
    if not given or given in levels:
        return
    named = f" {given}" if levels else ""
    message = f"Thinking level{named} is not supported for this model."
    if on_vertex(conversation):
        message = f"{UNABLE} thinking_level{named} is not supported by this model."
    elif levels:
        message += " Please retry with other thinking level."
    hint = f"This model's levels are {', '.join(levels)}." if levels else ""
    yield Finding((*_AT, "thinkingLevel"), message, hint=hint)


# github.com/ChatLunaLab/chatluna/issues/519 and github.com/RooCodeInc/Roo-Code/issues/4399
@rules.reject("gemini-thinking-budget", STRONG, "Leave `thinking_budget` out, and the model chooses.", needs=_NEEDS)
def budget(conversation: Conversation) -> Findings:
    """A thinking budget is outside the model's range, or is 0 on a model that always thinks."""
    given, model = thinking_config(conversation.body).get("thinkingBudget"), model_of(conversation)
    if type(given) is not int:
        return
    at, budgets = (*_AT, "thinkingBudget"), model.budgets
    if budgets is not None and not budgets:
        yield Finding(at, "Thinking budget is not supported for this model.")
    elif given == 0 and model.thinks == "always":
        message = "Budget 0 is invalid. This model only works in thinking mode."
        if on_vertex(conversation):
            message = f"{UNABLE} The model does not support setting thinking_budget to 0."
        elif "-pro" not in conversation.model:
            message = "Request contains an invalid argument."
        least = f"`thinking_budget={budgets[0]}`" if budgets else f"`thinking_level='{model.levels[0]}'` in its place"
        yield Finding(at, message, hint=f"This model cannot stop thinking. For the least, set {least}.")
    elif budgets and given not in (-1, 0) and given not in budgets:
        low, high = budgets[0], budgets[-1]
        message = f"The thinking budget {given} is invalid. Please choose a value between {low} and {high}."
        if on_vertex(conversation):
            supported = f"supported values are integers from {max(low, 1)} to {high}"
            message = f"{UNABLE} thinking_budget is out of range; {supported}"
        yield Finding(at, message, hint=f"Use a budget from {low} to {high}, or -1 to let the model choose.")


# github.com/lobehub/lobehub/issues/7985, github.com/Veloera/Veloera/issues/41,
# github.com/google-gemini/gemini-cli/issues/1953 and github.com/anomalyco/opencode/issues/18243
@rules.reject(
    "gemini-thinking-off", STRONG, "Leave `thinking_config` out where the model does not think.", needs=_NEEDS
)
def thinking_off(conversation: Conversation) -> Findings:
    """Thinking is asked of a model that has none, or on Vertex AI thoughts while it is off. If unsure, it warns."""
    config, model = thinking_config(conversation.body), model_of(conversation)
    shows, has_budget = config.get("includeThoughts") is True, bool(config.get("thinkingBudget"))
    if not (shows or has_budget) or thinks(conversation):
        return
    if not on_vertex(conversation):
        if model.thinks == "never":
            is_certain = "-image" in conversation.model
            yield Finding(_AT, "Thinking is not enabled for this model", doubtful=not is_certain)
    elif has_budget:
        yield Finding(_AT, f"{UNABLE} thinking is not supported by this model.")
    elif model.generation in (1, 2):
        yield Finding(_AT, f"{UNABLE} Thinking_config.include_thoughts is only enabled when thinking is enabled.")
