"""Token prices. An unknown price is None, never 0."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Final, NamedTuple

from msgspec import Struct

from tareweight.config.judge import Judge
from tareweight.core.responses import ModelResponse

BATCH_PRICE_FACTOR: Final = 0.5  # at both OpenAI and Anthropic
# The clouds' names in genai-prices. With these prefixes, `base_url` is a gateway to that cloud.
_CLOUD_PRICE_IDS: Final = {"azure": "azure", "foundry": "azure", "bedrock": "aws", "vertex": "google"}
_BASE_THRESHOLD: Final = -1  # of the tier that applies to a prompt of any length


class PriceTier(NamedTuple):
    """USD per million tokens, for prompts of more than `token_threshold` tokens."""

    token_threshold: int
    input: float
    output: float
    cache_read: float
    cache_write: float
    per_call: float = 0.0  # USD


class PriceTable(Struct, frozen=True):
    """A model's tiers, by descending threshold. The tier of the prompt's length prices the whole call."""

    tiers: tuple[PriceTier, ...]

    @property
    def is_flat(self) -> bool:
        """Whether the cost of a call does not depend on its tokens."""
        return not any(tier.input or tier.output or tier.cache_read for tier in self.tiers)

    def compute_cost(
        self, input_tokens: int, output_tokens: int, cache_read_tokens: int = 0, cache_write_tokens: int = 0
    ) -> float:
        for tier in self.tiers:
            if input_tokens > tier.token_threshold:
                break
        uncached_tokens = max(input_tokens - cache_read_tokens - cache_write_tokens, 0)
        cache_cost = cache_read_tokens * tier.cache_read + cache_write_tokens * tier.cache_write
        return (uncached_tokens * tier.input + cache_cost + output_tokens * tier.output) / 1e6 + tier.per_call

    def compute_max_cost(self, input_tokens: int, output_tokens: int) -> float:
        """Return an upper bound on the cost of a call of at most this many tokens, however it is cached."""
        costs = []
        for tier in self.tiers:
            if input_tokens > tier.token_threshold:
                input_price = max(tier.input, tier.cache_read, tier.cache_write)
                costs.append((input_tokens * input_price + output_tokens * tier.output) / 1e6 + tier.per_call)
        return max(costs)


FREE_PRICE_TABLE: Final = PriceTable((PriceTier(_BASE_THRESHOLD, 0, 0, 0, 0),))


def compute_token_cost(model: str, input_tokens: int, output_tokens: int) -> float | None:
    """Return the USD cost of one call to a hosted `model`, named as `gpt-4o` or `openai/gpt-4o`."""
    table = _find_table_by_name(model)
    return None if table is None else table.compute_cost(input_tokens, output_tokens)


def get_price_table(
    judge: Judge, version: str | None, service_tier: str | None = None, speed: str | None = None
) -> PriceTable | None:
    """Return the judge's prices. `version` takes precedence over its name, which may be a deployment's."""
    if price := judge.price:
        tier = PriceTier(
            token_threshold=_BASE_THRESHOLD,
            input=price.input,
            output=price.output,
            cache_read=price.input if price.cached_input is None else price.cached_input,
            cache_write=price.input,
            per_call=price.call,
        )
        return None if judge.python and "call" not in price.model_fields_set else PriceTable((tier,))
    if not judge.model:
        return None
    if judge.provider == "local":
        return FREE_PRICE_TABLE
    if judge.provider in _CLOUD_PRICE_IDS or not judge.base_url:
        provider_id, url = _CLOUD_PRICE_IDS.get(judge.provider, judge.provider), None
    elif judge.base_url.startswith("https://"):
        # Only the URL identifies the provider: the model's prefix is just its wire format.
        provider_id, url = None, judge.base_url
    else:
        return None
    # A Bedrock name includes the region's scope, which sets the price and which the version omits.
    names = (judge.name, version) if judge.provider == "bedrock" else (version, judge.name)
    tables = (_find_table(name, provider_id, url, service_tier, speed) for name in names if name)
    return next(filter(None, tables), None)


def compute_response_cost(judge: Judge, response: ModelResponse) -> float | None:
    table = get_price_table(judge, response.version, response.service_tier, response.speed)
    if table is None:
        return None
    if judge.python or table.is_flat:
        return table.compute_cost(0, 0)
    if response.input_tokens is None or response.output_tokens is None:
        return None
    return table.compute_cost(
        response.input_tokens, response.output_tokens, response.cache_read_tokens, response.cache_write_tokens
    )


@lru_cache(maxsize=4096)
def _find_table_by_name(model: str) -> PriceTable | None:
    prefix, _, name = model.strip().partition("/")
    if name:
        return _find_table(name, prefix, None)
    # A tag, as in deepseek-r1:8b, indicates a self-hosted model.
    return None if not prefix or ":" in prefix else _find_table(prefix, None, None)


@lru_cache(maxsize=4096)
def _find_table(
    model: str,
    provider_id: str | None,
    base_url: str | None,
    service_tier: str | None = None,
    speed: str | None = None,
) -> PriceTable | None:
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, model_info = get_snapshot().find_provider_model(model, None, provider_id, base_url)
    except LookupError:
        return None
    price_context = {"service_tier": service_tier or "default", "speed": speed or "standard"}
    prices = model_info.get_prices(datetime.now(UTC), price_context)
    # An entry without any price is a free model. One with prices in other units only has no token price.
    if prices.input_mtok is None and any(vars(prices).values()):
        return None
    token_prices = (prices.input_mtok, prices.output_mtok, prices.cache_read_mtok, prices.cache_write_mtok)
    thresholds = {
        _BASE_THRESHOLD,
        *(tier.start for price in token_prices for tier in getattr(price, "tiers", ())),
    }
    return PriceTable(tuple(_build_tier(prices, threshold) for threshold in sorted(thresholds, reverse=True)))


def _build_tier(prices: Any, token_threshold: int) -> PriceTier:
    def get_price(price: Any, default: float = 0.0) -> float:
        if price is None:
            return default
        tier_prices = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= token_threshold]
        return float(tier_prices[-1] if tier_prices else getattr(price, "base", price))

    input_price = get_price(prices.input_mtok)
    return PriceTier(
        token_threshold=token_threshold,
        input=input_price,
        output=get_price(prices.output_mtok),
        cache_read=get_price(prices.cache_read_mtok, input_price),
        cache_write=get_price(prices.cache_write_mtok, input_price),
        per_call=get_price(prices.requests_kcount) / 1000,
    )
