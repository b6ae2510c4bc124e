"""What each model on Bedrock can do. The rules, the replies and the drills all read it here.

The sources are AWS's table of supported features, recorded traffic, and the model profiles of pydantic-ai, Strands,
langchain-aws and LiteLLM. Where they disagree or are silent, a model lacks nothing.
"""

from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.providers.aws import base_id

Feature = Literal[
    "system",
    "tools",
    "streamed tools",
    "toolChoice.any",
    "toolChoice.tool",
    "status",
    "temperature",
    "topP",
    "stopSequences",
    "image",
    "video",
    "image in S3",
    "citations",
    "reasoning",
    "signature",
]
"""Something that a request can use. The last two are of reasoning that comes back in the history."""


class Model(Struct, frozen=True, kw_only=True):
    """What a model can do. The defaults forbid nothing."""

    family: str = ""
    thinks: Literal["never", "if asked", "always"] = "if asked"
    cache_points: Literal["nowhere", "after text", "anywhere"] = "anywhere"
    lacks: tuple[Feature, ...] = ()
    takes_blank_text: bool = True
    may_speak_first: bool = True
    """Whether the history may start with the assistant."""
    results_stand_alone: bool = False
    """Whether a turn with tool results may hold nothing else."""
    keeps_thinking: bool = True
    """Whether the reasoning of earlier turns stays in the prompt."""
    hidden_prompt: int = 0
    """The tokens that it adds to every request, beyond those that its family's weights count."""

    @property
    def is_claude(self) -> bool:
        return self.family == "claude"

    @property
    def may_be_claude(self) -> bool:
        """Whether its replies are written as Claude's, with signed thinking. Its requests may be any model's."""
        return self.family in ("claude", "unnamed")

    def without(self, *features: Feature) -> "Model":
        return replace(self, lacks=(*self.lacks, *features))


_UNNAMED = Model(family="unnamed")
"""For an id that names no maker, such as the ARN of an application's profile. It may well be Claude."""

_CLAUDE = Model(family="claude", takes_blank_text=False, lacks=("video", "image in S3"))
_OLD_CLAUDE = replace(_CLAUDE, thinks="never")
_STRICT = Model(thinks="never", cache_points="nowhere", may_speak_first=False, takes_blank_text=False)
_NOVA_2 = replace(_STRICT, family="nova-2", thinks="if asked", cache_points="after text", lacks=("citations",))
_NOVA = replace(_NOVA_2, family="nova", thinks="never")
_LLAMA = replace(_STRICT, results_stand_alone=True).without(
    "toolChoice.any", "toolChoice.tool", "video", "citations", "reasoning"
)
_LLAMA_3 = _LLAMA.without("streamed tools")
_MISTRAL = Model(thinks="never", cache_points="nowhere")
_PIXTRAL = replace(_MISTRAL, may_speak_first=False, results_stand_alone=True)
_OPEN = Model(cache_points="nowhere", lacks=("stopSequences", "signature"))
_DEEPSEEK = Model(cache_points="nowhere", takes_blank_text=False, lacks=("citations",))
_NO_SAMPLING = Model(lacks=("temperature", "topP", "stopSequences"))

_BY_PREFIX = {
    "ai21.": _STRICT,
    "ai21.jamba-instruct": _STRICT.without("tools", "image"),
    "amazon.nova-2": _NOVA_2,
    "amazon.nova-lite": _NOVA.without("reasoning"),
    "amazon.nova-micro": _NOVA.without("image", "video"),
    "amazon.nova-premier": replace(_NOVA, thinks="if asked"),
    "amazon.nova-pro": _NOVA.without("reasoning"),
    "amazon.titan-text": Model(thinks="never", cache_points="nowhere", lacks=("system", "tools", "image")),
    "anthropic.": _CLAUDE,
    "anthropic.claude-3": _OLD_CLAUDE,
    "anthropic.claude-3-7": _CLAUDE,
    "anthropic.claude-instant": replace(_OLD_CLAUDE, cache_points="nowhere").without("tools", "image"),
    "anthropic.claude-v2": replace(_OLD_CLAUDE, cache_points="nowhere").without("tools", "image"),
    "cohere.": _STRICT,
    "deepseek.r1": replace(_DEEPSEEK, thinks="always", keeps_thinking=False),
    "deepseek.v3": _DEEPSEEK,
    "deepseek.v3.2": _DEEPSEEK.without("stopSequences"),
    "google.gemma-3": replace(_OPEN, thinks="never").without("reasoning"),
    "meta.llama3": _LLAMA_3,
    "meta.llama3-3": _LLAMA_3.without("image"),
    "meta.llama3-70b": _LLAMA_3.without("tools", "image"),
    "meta.llama3-8b": _LLAMA_3.without("tools", "image"),
    "meta.llama4": _LLAMA,
    "minimax.minimax-m2": replace(_OPEN, thinks="always"),
    "mistral.devstral": _MISTRAL.without("stopSequences", "reasoning"),
    "mistral.magistral": _OPEN,
    "mistral.ministral-3": _MISTRAL.without("stopSequences", "reasoning"),
    "mistral.mistral-7b": _MISTRAL.without("system", "tools", "image"),
    "mistral.mistral-large-2": _MISTRAL.without("reasoning"),
    "mistral.mistral-large-3": _MISTRAL.without("stopSequences", "reasoning"),
    "mistral.mixtral": _MISTRAL.without("system", "tools", "image"),
    "mistral.pixtral": _PIXTRAL.without("video", "citations"),
    "moonshot.kimi-k2-thinking": replace(_OPEN, thinks="always"),
    "moonshotai.kimi-k2": _OPEN,
    "moonshotai.kimi-k3": Model(lacks=("temperature", "stopSequences")),
    "nvidia.nemotron": _OPEN,
    "openai.gpt-5.6": _NO_SAMPLING,
    "openai.gpt-6": _NO_SAMPLING,
    "openai.gpt-oss": replace(_OPEN, thinks="always", hidden_prompt=59),
    "qwen.qwen3": replace(_OPEN, keeps_thinking=False),
    "qwen.qwen3-coder": replace(_OPEN, thinks="never"),
    "writer.palmyra": _PIXTRAL.without("status"),
    "writer.palmyra-x4": _PIXTRAL.without("status", "toolChoice.tool"),
    "xai.grok-4": replace(_NO_SAMPLING, thinks="always"),
    "zai.glm-4": _OPEN,
    "zai.glm-5": Model(lacks=("stopSequences",)),
    "zai.glm-5.3": Model(thinks="always", lacks=("stopSequences",)),
}
"""The longest prefix of an id decides."""


def model_of(id: str) -> Model:
    """Return what is known of the model with this id, inference profile or ARN."""
    name = base_id(id)
    return _by_name(name) if name else _UNNAMED


@lru_cache(maxsize=256)
def _by_name(name: str) -> Model:
    prefix = max(filter(name.startswith, _BY_PREFIX), key=len, default="")
    return _BY_PREFIX.get(prefix, Model())
