"""The routes of named tokens."""

from msgspec import to_builtins

from wakeful.errors import NotFound
from wakeful.runtime import Runtime
from wakeful.schema.people import Caller, IssuedToken, Token, TokenChanges
from wakeful.schema.views import Page
from wakeful.server.inputs import PageQuery
from wakeful.server.routing import Routes

routes = Routes()


@routes.add("GET", "/me")
async def get_me(runtime: Runtime) -> Caller:
    """Get whose token this is, and what it may do."""
    return Caller(*(getattr(runtime.caller, field) for field in Caller.__struct_fields__))


@routes.add("POST", "/tokens")
async def create_token(runtime: Runtime, body: Caller) -> IssuedToken:
    """Make a token, and get its secret, this once."""
    return await runtime.tokens.create(**to_builtins(body))


@routes.add("GET", "/tokens")
async def list_tokens(runtime: Runtime, query: PageQuery) -> Page[Token]:
    """List the tokens by name, revoked ones too."""
    return await runtime.tokens.list(limit=query.limit, cursor=query.cursor)


@routes.add("GET", "/tokens/{name}", NotFound)
async def get_token(runtime: Runtime, name: str) -> Token:
    """Get a token."""
    return await runtime.tokens.get(name)


@routes.add("PATCH", "/tokens/{name}", NotFound)
async def update_token(runtime: Runtime, name: str, body: TokenChanges) -> Token:
    """Change what a token may do."""
    return await runtime.tokens.update(name, **to_builtins(body))


@routes.add("POST", "/tokens/{name}/rotate", NotFound)
async def rotate_token(runtime: Runtime, name: str) -> IssuedToken:
    """Give a token a new secret, also after a revocation. The old one stops working."""
    return await runtime.tokens.rotate(name)


@routes.add("DELETE", "/tokens/{name}", NotFound)
async def revoke_token(runtime: Runtime, name: str) -> Token:
    """Revoke a token, and cancel its open work. Its data stays."""
    return await runtime.tokens.revoke(name)
