"""The built-in providers, and how a model's name and the user's settings become an endpoint."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

from msgspec import Struct, field

from wakeful.errors import ConfigError
from wakeful.schema.config import Api, Effort, Provider

SETTINGS = ".wakeful/settings.toml"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_BODY_FIELDS = ("model", "messages", "input", "tools", "stream")


class Quirks(Struct, frozen=True, kw_only=True):
    """Where a provider needs a different request, or a check. Readers accept every provider's responses alike."""

    rejects_stream_options: bool = False
    rejects_user_after_tool: bool = False
    rejects_untyped_properties: bool = False
    needs_reasoning_content: bool = False
    """On every assistant message, if only an empty one."""
    foreign_signature: str | None = None
    """Stands in for the thought signature of a call that another provider's model made."""
    cache_control_models: tuple[str, ...] = ()
    """Prefixes of the models that cache a prompt only when asked to."""
    takes_cache_key: bool = False
    """In Chat Completions, `prompt_cache_key` leads a session's requests to the machine that has its cache."""
    cache_key_header: str | None = None
    """Does the same."""
    efforts: dict[Effort, Effort] = {}
    """What to send for each level that it lacks."""
    model_efforts: dict[tuple[str, ...], dict[Effort, Effort]] = {}
    """In place of `efforts`, for the models whose names have one of these prefixes."""
    nests_effort: bool = False
    """Chat Completions takes `reasoning.effort`, and not `reasoning_effort`."""
    no_reasoning: dict[str, Any] = {}
    """The fields that stand for the effort `none`."""
    window_setting: str | None = None
    """The server cuts a long prompt without saying so, and this setting of its own raises the limit."""
    reports_cost: bool = False

    def nearest_effort(self, model: str, effort: Effort) -> Effort:
        own = (efforts for prefixes, efforts in self.model_efforts.items() if model.startswith(prefixes))
        return next(own, self.efforts).get(effort, effort)


class Builtin(Struct, frozen=True):
    base_url: str | None
    """None where each account has its own."""
    api_key_env: str | None = None
    """None for a server that users run themselves, which costs nothing."""
    default_model: str | None = None
    price_id: str | None = None
    """Its name in genai-prices."""
    quirks: Quirks = field(default_factory=Quirks)
    api: Api = "chat"
    base_url_env: str | None = None
    default_path: str = ""
    """For a base URL that is only a host."""


_LOW_TO_HIGH: dict[Effort, Effort] = {"minimal": "low", "xhigh": "high", "max": "high"}
_ALWAYS_REASONS: dict[Effort, Effort] = {**_LOW_TO_HIGH, "none": "low"}
_OFF_OR_HIGH: dict[Effort, Effort] = {**_LOW_TO_HIGH, "minimal": "none", "low": "none", "medium": "high"}
BUILTIN = {
    "openai": Builtin(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "gpt-5.4",
        "openai",
        Quirks(takes_cache_key=True),
        api="responses",
    ),
    "azure": Builtin(
        None,
        "AZURE_OPENAI_API_KEY",
        price_id="azure",
        api="responses",
        base_url_env="AZURE_OPENAI_ENDPOINT",
        default_path="/openai/v1",
    ),
    "anthropic": Builtin(
        "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-5", "anthropic", api="anthropic"
    ),
    "openrouter": Builtin(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "anthropic/claude-sonnet-5.5",
        "openrouter",
        Quirks(cache_control_models=("anthropic/", "~anthropic/"), nests_effort=True, reports_cost=True),
    ),
    "groq": Builtin(
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        "openai/gpt-oss-120b",
        "groq",
        Quirks(efforts=_LOW_TO_HIGH, model_efforts={("openai/gpt-oss",): _ALWAYS_REASONS}),
    ),
    "gemini": Builtin(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "gemini-3.8-flash",
        "google",
        Quirks(
            foreign_signature="skip_thought_signature_validator",
            efforts=_LOW_TO_HIGH,
            model_efforts={("gemini-3",): _ALWAYS_REASONS},
        ),
    ),
    "mistral": Builtin(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        "mistral-large-4",
        "mistral",
        Quirks(
            rejects_stream_options=True,
            rejects_user_after_tool=True,
            takes_cache_key=True,
            efforts=_OFF_OR_HIGH,
            model_efforts={("mistral-large",): _ALWAYS_REASONS},
        ),
    ),
    "deepseek": Builtin(
        "https://api.deepseek.com/v1",
        "DEEPSEEK_API_KEY",
        "deepseek-flash",
        "deepseek",
        Quirks(
            needs_reasoning_content=True,
            efforts={"minimal": "low", "medium": "high", "xhigh": "high"},
            no_reasoning={"thinking": {"type": "disabled"}},
        ),
    ),
    "moonshot": Builtin(
        "https://api.moonshot.ai/v1",
        "MOONSHOT_API_KEY",
        "kimi-k3",
        "moonshotai",
        Quirks(
            needs_reasoning_content=True,
            rejects_untyped_properties=True,
            efforts={"none": "low", "minimal": "low", "medium": "high", "xhigh": "max"},
        ),
    ),
    "xai": Builtin(
        "https://api.x.ai/v1",
        "XAI_API_KEY",
        "grok-4.7",
        "x-ai",
        Quirks(
            cache_key_header="X-Grok-Conv-Id",
            efforts={"none": "low", "minimal": "low", "max": "xhigh"},
            model_efforts={("grok-4.3",): _LOW_TO_HIGH},
        ),
    ),
    "ollama": Builtin(
        "http://127.0.0.1:11434/v1", quirks=Quirks(efforts=_LOW_TO_HIGH, window_setting="OLLAMA_CONTEXT_LENGTH")
    ),
    "lmstudio": Builtin("http://127.0.0.1:1234/v1"),
    "llamacpp": Builtin("http://127.0.0.1:8080/v1"),
    "vllm": Builtin("http://127.0.0.1:8000/v1"),
}
_NO_SETTINGS = Provider()
_NO_QUIRKS = Quirks()
_NOT_BUILTIN = Builtin(None)


class Endpoint(Struct, frozen=True, kw_only=True):
    """One model at one provider, with all that calling it takes."""

    provider: str
    model: str
    api: str
    base_url: SplitResult
    key_env: str | None
    key: str | None
    loopback: bool
    free: bool
    price_id: str | None
    quirks: Quirks
    settings: Provider

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    def url(self, path: str) -> str:
        return self.base_url._replace(path=self.base_url.path.rstrip("/").removesuffix(path) + path).geturl()

    def headers(self, agent: str, session_id: str) -> dict[str, str]:
        """Those of the settings, for one caller."""
        return {
            name.title(): value.replace("{agent}", quote(agent, safe="")).replace("{session}", session_id)
            for name, value in self.settings.headers.items()
        }

    def __repr__(self) -> str:  # the default one would show the key
        return f"Endpoint({self.name!r})"


def resolve(name: str, providers: Mapping[str, Provider], *, needs_key: bool = True) -> Endpoint:
    """The endpoint of `PROVIDER:MODEL`, or a `ConfigError` that says what to set."""
    provider, _, model = (part.strip() for part in name.partition(":"))
    if not provider or not model:
        raise ConfigError(
            f"The model {name!r} must be written PROVIDER:MODEL, such as ollama:qwen3. {_known(providers)}"
        )
    builtin = BUILTIN.get(provider)
    if builtin is None and provider not in providers:
        raise ConfigError(
            f"The model {name!r} names an unknown provider, {provider!r}. {_known(providers)} "
            f"To add it, set base_url under [providers.{provider}] in {SETTINGS}."
        )
    settings = providers.get(provider, _NO_SETTINGS)
    _check_extras(provider, settings)
    base_url, loopback = _base_url(provider, settings)
    key_env = _key_env(provider, settings)
    like = BUILTIN.get(settings.like or provider)
    return Endpoint(
        provider=provider,
        model=model,
        api=settings.api or (like.api if like else "chat"),
        base_url=base_url,
        key_env=key_env,
        key=_key(provider, key_env) if key_env and needs_key else None,
        loopback=loopback,
        free=(loopback and not key_env) or (builtin is not None and builtin.api_key_env is None),
        price_id=builtin.price_id if builtin else None,
        quirks=like.quirks if like else _NO_QUIRKS,
        settings=settings,
    )


def default_model(providers: Mapping[str, Provider]) -> str:
    """The model to use when nothing names one: that of the only provider whose key is set."""
    choices = {
        f"{name}:{builtin.default_model}": variable
        for name, builtin in BUILTIN.items()
        if builtin.default_model and (variable := _key_env(name, providers.get(name, _NO_SETTINGS)))
    }
    usable = {model: variable for model, variable in choices.items() if os.environ.get(variable, "").strip()}
    if len(usable) == 1:
        return next(iter(usable))
    setting = f'put model = "PROVIDER:MODEL" in {SETTINGS}'
    if usable:
        raise ConfigError(
            f"No model is named, and several keys are set: {', '.join(usable.values())}. "
            f"Choose with {' or '.join(f'--model {model}' for model in usable)}, or {setting}."
        )
    raise ConfigError(
        f"No model is named, and no key is set. Set one of {', '.join(choices.values())}; "
        f"or use a local model with --model ollama:NAME; or {setting}."
    )


def _known(providers: Mapping[str, Provider]) -> str:
    return f"The providers are {', '.join(sorted({*BUILTIN, *providers}))}."


def _base_url(provider: str, settings: Provider) -> tuple[SplitResult, bool]:
    builtin = BUILTIN.get(provider, _NOT_BUILTIN)
    text, variable = settings.base_url, builtin.base_url_env
    if text is None:
        text = os.environ.get(variable) if variable else builtin.base_url
    try:
        return _parse_url((text or "").strip(), builtin.default_path)
    except ValueError:
        where = f"in {SETTINGS}, or set {variable}," if variable else f"in {SETTINGS}"
        # The value isn't quoted, since it may hold a password.
        raise ConfigError(
            f"providers.{provider}.base_url is {'malformed' if text else 'missing'}. Set it {where} to an "
            'http or https URL with no user or password, such as "http://127.0.0.1:8080/v1".'
        ) from None


@lru_cache
def _parse_url(text: str, default_path: str) -> tuple[SplitResult, bool]:
    """The URL, and whether it is on this machine."""
    url = urlsplit(text, allow_fragments=False)
    if not url.path.strip("/"):
        url = url._replace(path=default_path)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or "@" in url.netloc or " " in text:
        raise ValueError
    url.hostname.encode("idna")  # raises for an empty or overlong label
    try:
        address = ip_address(url.hostname)
    except ValueError:
        return url, url.hostname == "localhost"
    return url, address.is_loopback or address.is_unspecified


def _key_env(provider: str, settings: Provider) -> str | None:
    """A built-in provider's key goes to another host only if the user names its variable."""
    builtin = BUILTIN.get(provider)
    if settings.api_key_env is not None or builtin is None:
        return settings.api_key_env or None
    if builtin.base_url is None:
        return builtin.api_key_env
    url, usual = _base_url(provider, settings)[0], urlsplit(builtin.base_url)
    return builtin.api_key_env if (url.scheme, url.netloc.lower()) == (usual.scheme, usual.netloc) else None


def _key(provider: str, variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", variable):
        # Probably the key itself, so it isn't quoted.
        raise ConfigError(
            f"providers.{provider}.api_key_env names no variable that is set. It takes the name of an environment "
            "variable, such as MY_API_KEY, and not the key."
        )
    if not key:
        raise ConfigError(f"The provider {provider!r} needs a key: set the environment variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{variable} has a line break or a character that no key has. Set it again.")
    return key


def _check_extras(provider: str, settings: Provider) -> None:
    if settings.like is not None and settings.like not in BUILTIN:
        raise ConfigError(f"providers.{provider}.like must be one of {', '.join(sorted(BUILTIN))}.")
    for name, value in settings.headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isprintable()):
            raise ConfigError(f"providers.{provider}.headers: {name!r} has a character that a header can't have.")
    for name in _OWN_BODY_FIELDS:
        if name in settings.extra_body:
            raise ConfigError(f"providers.{provider}.extra_body can't set {name!r}, which Wakeful sets itself.")
