"""Accepts the tokens that an OIDC issuer gave to a portal's users, and turns their claims into limits."""

import asyncio
import logging
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import httpx
from joserfc import jws, jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import Key, KeySet, import_key

from ...adapters.tls import system_trust
from ...model.access import Caller, Role, Token
from ...model.errors import Code, Problem, quoted
from ...model.settings.declared import Settings

_log = logging.getLogger(__name__)

# None with a shared secret: the issuer's public key would then do for signing.
_ALGORITHMS = [*(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA", "Ed25519"]
_KEEP_SECONDS, _RETRY_SECONDS = 600, 10
_CLOCKS_APART_SECONDS = 30
_LATEST_EXPIRY_SECONDS = 10**12


class Issuer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keys: KeySet | None = None
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()
        self._signatures = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        self._signatures.max_header_length = 8192  # some carry their certificate

    async def token(self, secret: str) -> Token:
        try:
            try:
                claims = self._verified(secret, await self._key_set(_KEEP_SECONDS))
            except InvalidKeyIdError:  # the issuer may have a new key
                claims = self._verified(secret, await self._key_set(0))
        except (JoseError, ValueError, TypeError, RecursionError) as error:
            cause = quoted(getattr(error, "description", "") or getattr(error, "error", "it is malformed"), 100)
            raise Problem(Code.UNAUTHENTICATED, f"The OIDC token is not valid: {cause[1:-1]}.") from None
        caller = self._caller(claims)
        return Token(f"oidc:{quoted(claims.get('sub') or caller.users, 100)}", caller, 0, int(claims["exp"] * 1000))

    def _verified(self, secret: str, keys: KeySet) -> dict[str, Any]:
        decoded = jwt.decode(secret, keys, registry=self._signatures)
        claims = decoded.claims
        jwt.JWTClaimsRegistry(
            leeway=_CLOCKS_APART_SECONDS,
            iss={"essential": True, "value": self._settings.oidc_issuer or ""},
            aud={"essential": True, "value": self._settings.oidc_audience or ""},
            exp={"essential": True},
        ).validate(claims)
        if not claims["exp"] < _LATEST_EXPIRY_SECONDS:
            raise ValueError
        # The issuer signs these with the same key, and for the same audience.
        if "events" in claims or str(decoded.header.get("typ")).lower().endswith("logout+jwt"):
            raise Problem(Code.UNAUTHENTICATED, "This OIDC token reports a logout or an event. Send an access token.")
        return claims

    def _caller(self, claims: Mapping[str, Any]) -> Caller:
        settings = self._settings
        clusters = _names(claims, settings.oidc_clusters_claim) if settings.oidc_clusters_claim else None
        if set(settings.oidc_staff_groups).intersection(_names(claims, settings.oidc_groups_claim)):
            return Caller(Role.READER, clusters)
        if units := _names(claims, settings.oidc_units_claim):
            return Caller(Role.READER, clusters, units=units)
        if accounts := _names(claims, settings.oidc_accounts_claim):
            return Caller(Role.READER, clusters, accounts=accounts)
        if users := _names(claims, settings.oidc_user_claim):
            return Caller(Role.READER, clusters, users=users)
        raise Problem(
            Code.FORBIDDEN,
            f'The OIDC token has no claim "{settings.oidc_user_claim}", so it may see nothing. '
            "Have the issuer send it, or set oidc_user_claim.",
        )

    async def _key_set(self, oldest_seconds: int) -> KeySet:
        """The last keys stay in use while the issuer is away."""
        if time.monotonic() - self._fetched_at > oldest_seconds:
            async with self._fetching:
                if time.monotonic() - self._tried_at > (_RETRY_SECONDS if self._keys else 1):
                    try:
                        self._keys, self._fetched_at = await self._fetch(), time.monotonic()
                    except (httpx.HTTPError, httpx.InvalidURL, JoseError, ValueError, LookupError, TypeError) as error:
                        _log.warning("The OIDC issuer's keys cannot be fetched: %s", quoted(repr(error), 300))
                    self._tried_at = time.monotonic()
        if self._keys is None:
            raise Problem(Code.UNAVAILABLE, "The OIDC issuer's keys cannot be fetched. The service's log says why.")
        return self._keys

    async def _fetch(self) -> KeySet:
        discovery = f"{(self._settings.oidc_issuer or '').rstrip('/')}/.well-known/openid-configuration"
        async with httpx.AsyncClient(timeout=5, verify=system_trust()) as client:
            url = self._settings.oidc_jwks_url or (await client.get(discovery)).raise_for_status().json()["jwks_uri"]
            return _usable_keys((await client.get(url)).raise_for_status().json()["keys"])


def _usable_keys(published: list[Any]) -> KeySet:
    """One of a kind or curve that we do not know must not shut out the tokens of the others."""
    keys: list[Key] = []
    for key in published:
        with suppress(JoseError, ValueError, LookupError, TypeError):
            keys.append(import_key({**key}))
    if not keys:
        raise ValueError("it publishes no key of a known kind")
    return KeySet(keys)


def _names(claims: Mapping[str, Any], claim: str | None) -> tuple[str, ...]:
    """A claim is a text or a list of them. Dots lead into objects, unless a claim has that whole name."""
    found: object = claims
    for step in [claim or ""] if not claim or claim in claims else claim.split("."):
        found = cast(dict[str, object], found).get(step) if isinstance(found, dict) else None
    items = cast(list[object], found) if isinstance(found, list) else [found]
    return tuple(item for item in items if isinstance(item, str) and item and item.isprintable())
